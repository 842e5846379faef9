// The command line's grammar. This is the only file that includes CLI11, which is slow to compile.

#include <fmt/format.h>

#include <CLI/CLI.hpp>

#include "binary/error.h"
#include "binary/text.h"
#include "cli/manual.h"
#include "cli/verbs.h"

namespace sonde::cli {
namespace {

constexpr const char* kIntroduction =
    R"(Sonde shows where a .NET, Mono or Node.js program's CPU time, waiting and memory go.

Examples:
  sonde record -- dotnet app.dll          profile a program from its start
  sonde record --pid 1234 --duration 30s  profile one that is running
  sonde view app.sonde                    see the recording in a browser
  sonde top --pid 1234                    watch the hottest methods, live
  sonde heap --pid 1234                   see what holds the memory
)";

// A verb's help opens with its examples, which its line in the list of verbs leaves out.
class Help : public CLI::Formatter {
 public:
  std::string make_subcommand(const CLI::App* verb) const override {
    const std::string description = verb->get_description();
    return fmt::format("  {:<10}{}\n", verb->get_name(), description.substr(0, description.find('\n')));
  }
};

// For completion.
std::map<const CLI::Option*, std::vector<std::string>> choices_by_option;

// Accepts the choices in any case, and with spaces around them.
template <class Value>
void add_choice(CLI::App& verb, const std::string& name, Value& value,
                const std::vector<std::pair<std::string, Value>>& choices, const std::string& help) {
  std::string listed;
  for (const auto& choice : choices) listed += (listed.empty() ? "" : "|") + choice.first;
  const auto choose = [=, &value](const std::string& text) {
    const auto found = std::ranges::find(choices, folded(text), &std::pair<std::string, Value>::first);
    if (found == choices.end()) throw CLI::ValidationError(name, "\"" + text + "\" is not one of " + listed);
    value = found->second;
  };
  choices_by_option[verb.add_option_function<std::string>(name, choose, help)
                        ->type_name(listed.size() < 32 ? listed : "NAME")] = split(listed, '|');
}

// CLI11 alone would read "0250" as octal.
CLI::Validator whole_number(uint64_t least, uint64_t most) {
  const auto normalize = [=](std::string& text) -> std::string {
    const std::string digits = folded(text);
    const bool plain =
        !digits.empty() && digits.size() < 18 && digits.find_first_not_of("0123456789") == std::string::npos;
    if (!plain || std::stoull(digits) < least || std::stoull(digits) > most) {
      return fmt::format("\"{}\" is not a whole number from {} to {}", text, least, most);
    }
    text = std::to_string(std::stoull(digits));
    return {};
  };
  return {normalize, ""};
}

void add_filter(CLI::App& verb, const char* name, std::string& value, const char* type, const char* help) {
  verb.add_option(name, value, help)->type_name(type)->group("Filters");
}

void add_range(CLI::App& verb, Filters& filters) {
  add_filter(verb, "--process", filters.process, "NAME",
             "Only processes with this pid, or with this in their name");
  add_filter(verb, "--from", filters.range.from, "TIME",
             "Only from this time: 1.5s after the start, -10m before the end, or 03:12");
  add_filter(verb, "--to", filters.range.to, "TIME", "Only until this time");
  add_filter(verb, "--at", filters.range.at, "TIME",
             "Only this minute or second, such as 03:12 or 2027-01-02T03:12:30Z");
  verb.get_option("--at")->excludes("--from")->excludes("--to");
}

void add_filters(CLI::App& verb, Filters& filters) {
  add_range(verb, filters);
  add_filter(verb, "--thread", filters.thread, "NAME",
             "Only threads with this id, or with this in their name");
  verb.add_option("--label", filters.labels, "Only samples with this label")
      ->type_name("KEY=VALUE")
      ->allow_extra_args(false)
      ->group("Filters");
  verb.add_option("--focus", filters.focus, "Only stacks with this in a frame's name")
      ->type_name("TEXT")
      ->allow_extra_args(false)
      ->group("Filters");
  verb.add_option("--ignore", filters.ignore, "No stacks with this in a frame's name")
      ->type_name("TEXT")
      ->allow_extra_args(false)
      ->group("Filters");
}

void add_input(CLI::App& verb, Input& input, const char* name = "recording") {
  verb.add_option(name, input.recording,
                  "A .sonde file, a folder of them, or a collapsed, pprof or cpuprofile file")
      ->required()
      ->type_name("");
  add_filters(verb, input.filters);
}

void add_event(CLI::App& verb, Selection& selection) {
  std::vector<std::pair<std::string, std::optional<Event>>> events;
  for (size_t i = 0; i < kEventCount; ++i) events.emplace_back(kEventNames[i], static_cast<Event>(i));
  add_choice(verb, "-e,--event", selection.event, events, "The event to read (default: the first recorded)");
  verb.add_flag("--idle", selection.idle, "Include the time in which threads waited for work");
}

void add_selection(CLI::App& verb, Selection& selection) {
  add_event(verb, selection);
  add_choice(verb, "--by", selection.split,
             {{"thread", Split::thread},
              {"process", Split::process},
              {"assembly", Split::assembly},
              {"tier", Split::tier},
              {"state", Split::state},
              {"owner", Split::owner}},
             "Split by thread, process, state, a lock's owner, or the running frame's assembly or tier");
  verb.add_option_function<std::string>(
          "--by-label",
          [&](const std::string& key) { selection.split = Split::label, selection.label = trimmed(key); },
          "Split by this label's value")
      ->type_name("KEY")
      ->excludes("--by");
}

void add_rows(CLI::App& verb, size_t& limit, bool& json) {
  verb.add_option("--limit", limit, "Rows to show, or 0 for all (default: 30)")
      ->transform(whole_number(0, INT32_MAX))
      ->type_name("N");
  verb.add_flag("--json", json, "Write JSON");
}

void add_source_root(CLI::App& verb, std::string& root) {
  verb.add_option("--source-root", root, "Where to look for source files that have moved")->type_name("DIR");
}

CLI::Option* add_output(CLI::App& verb, std::string& output, const char* help) {
  return verb.add_option("-o,--output", output, help)->type_name("FILE");
}

CLI::Option* add_pid(CLI::App& verb, pid_t& pid, const std::string& help) {
  return verb.add_option("-p,--pid", pid, help)->transform(whole_number(1, INT32_MAX))->type_name("PID");
}

void add_counting(CLI::App& verb, Counting& counting) {
  verb.add_option("--interval", counting.interval, "How often counters are read (default: 1s)")
      ->type_name("TIME");
  verb.add_option("--event-source", counting.sources, "Also read this .NET EventSource's counters")
      ->type_name("NAME")
      ->allow_extra_args(false);
}

void add_counters(CLI::App& verb, CountersOptions& options) {
  verb.add_option("recording", options.input.recording, "A .sonde file, or a folder of them")->type_name("");
  add_pid(verb, options.pid, "Read this running process instead");
  add_choice(verb, "--format", options.format,
             {{"table", CounterFormat::table},
              {"jsonl", CounterFormat::json_lines},
              {"csv", CounterFormat::csv},
              {"prometheus", CounterFormat::prometheus}},
             "How to write them (default: table)");
  verb.add_option("--filter", options.names, "Only counters with this in their name or section")
      ->type_name("TEXT")
      ->allow_extra_args(false);
  add_counting(verb, options.counting);
  verb.add_option("--duration", options.duration, "Stop after this long, such as 30s")->type_name("TIME");
  add_range(verb, options.input.filters);
}

void add_sampling(CLI::App& verb, RecordOptions& options) {
  verb.add_option("-e,--events", options.events,
                  "What to record: cpu (the default), wall, alloc, heap, survivors, lock, exception, "
                  "counters, or all")
      ->type_name("LIST");
  choices_by_option[verb.get_option("--events")] =
      split(fmt::format("{},counters,all", fmt::join(kEventNames, ",")), ',');
  verb.add_option("--rate", options.rate,
                  "Samples per second (default: 250 for cpu; 100 for wall, and in continuous mode)")
      ->transform(whole_number(1, kMaxRate))
      ->type_name("HZ");
}

template <class Value>
CLI::Option* add_continuous_option(CLI::App& verb, const char* name, Value& value, const char* type,
                                   const char* help) {
  CLI::Option* option = verb.add_option(name, value, help)->type_name(type)->group("Continuous mode");
  return option->check_name("--continuous") ? option : option->needs("--continuous");
}

void add_rotation(CLI::App& verb, ContinuousOptions& options) {
  add_continuous_option(verb, "--continuous", options.folder, "DIR",
                        "Record without end, into a file for each period in this folder");
  add_continuous_option(verb, "--rotate", options.rotate, "TIME", "The length of a period (default: 60s)");
  add_continuous_option(verb, "--keep", options.keep, "TIME",
                        "Delete periods older than this (default: 24h)");
  add_continuous_option(verb, "--max-size", options.max_size, "SIZE",
                        "Delete the oldest periods to stay under this (default: 1GB)");
}

void add_pushing(CLI::App& verb, ContinuousOptions& options) {
  add_continuous_option(verb, "--push", options.push, "URL",
                        "Send each period to Pyroscope or an OpenTelemetry collector; `otlp` takes the URL "
                        "from OTEL_ variables");
  add_choice(verb, "--push-format", options.push_format,
             {{"pyroscope", BackEnd::Protocol::pyroscope}, {"otlp", BackEnd::Protocol::otlp}},
             "The server's protocol (default: otlp for port 4318 or OTLP's path)");
  verb.get_option("--push-format")->needs("--push")->group("Continuous mode");
  add_continuous_option(verb, "--service", options.service, "NAME",
                        "The service's name (default: OTEL_SERVICE_NAME, or the program's)");
  add_continuous_option(verb, "--label", options.labels, "KEY=VALUE", "A label for the service")
      ->allow_extra_args(false);
}

void add_env(CLI::App& verb, EnvOptions& options) {
  add_rotation(verb, options.record.continuous);
  add_sampling(verb, options.record);
  for (const char* name : {"--events", "--rate"}) verb.get_option(name)->needs("--continuous");
  verb.add_option("--agent", options.agent, "Where libsonde.so will be, if not where it is here")
      ->type_name("FILE");
  add_choice(
      verb, "--format", options.format,
      {{"shell", EnvFormat::shell}, {"dockerfile", EnvFormat::dockerfile}, {"plain", EnvFormat::plain}},
      "How to write them (default: shell)");
}

void add_record(CLI::App& verb, RecordOptions& options) {
  CLI::Option* output = add_output(verb, options.output, "The file to write (default: a new PROGRAM.sonde)");
  add_sampling(verb, options);
  add_counting(verb, options.counting);
  verb.add_option("--metrics", options.metrics,
                  "Serve the counters to Prometheus on this port of loopback, or on HOST:PORT")
      ->type_name("ADDRESS");
  add_rotation(verb, options.continuous);
  add_pushing(verb, options.continuous);
  output->excludes("--continuous");
  add_choice(verb, "--sampler", options.sampler,
             {{"signal", SamplerKind::signal}, {"suspend", SamplerKind::suspend}},
             "How to take stacks; suspend needs no signal handler, and is biased (default: signal)");
  add_choice(verb, "--gc-ranges", options.gc_ranges,
             {{"compacting", GcRanges::compacting}, {"all", GcRanges::all}},
             "Count the bytes that collections move and leave in place");
  verb.add_option("--duration", options.duration, "Stop recording after this long, such as 30s")
      ->type_name("TIME");
  verb.add_flag("--paused", options.paused, "Record only between the program's own calls to start and stop");
  add_pid(verb, options.pid, "Attach to this running process");
  verb.add_option("command", options.command, "The command to run, after --")->type_name("");
  verb.positionals_at_end();
}

void add_report(CLI::App& verb, ReportOptions& options) {
  add_input(verb, options.input);
  std::vector<CLI::Option*> views;
  const auto add_kind = [&](const char* name, ReportKind kind, const char* help) {
    views.push_back(verb.add_flag_callback(
        name, [&options, kind] { options.kind = kind; }, help));
  };
  add_kind("--tree", ReportKind::tree, "The call tree, from the roots down");
  views.push_back(
      verb.add_option("--callers", options.callers, "Who calls this method")->type_name("METHOD"));
  add_kind("--lines", ReportKind::lines, "The hottest source lines");
  views.push_back(
      verb.add_option("--source", options.source, "This method's source, with the cost of each line")
          ->type_name("METHOD"));
  add_kind("--gc", ReportKind::gc, "The pauses of the garbage collector");
  add_kind("--threads", ReportKind::threads, "The threads");
  add_kind("--leaks", ReportKind::leaks, "The sites whose live bytes keep growing");
  for (size_t i = 0; i < views.size(); ++i) {
    for (size_t earlier = 0; earlier < i; ++earlier) views[i]->excludes(views[earlier]);
  }
  add_source_root(verb, options.source_root);
  add_selection(verb, options.selection);
  verb.add_flag("--full", options.full, "Keep the frames of the host, task plumbing, the JIT and the GC");
  add_rows(verb, options.limit, options.json);
}

void add_view(CLI::App& verb, ExportOptions& options) {
  add_input(verb, options.input);
  add_source_root(verb, options.write.source_root);
  verb.add_flag("--no-source", options.write.no_source, "Keep source code out of an HTML report");
  verb.add_flag_callback(
      "--full", [&] { options.write.detail = Detail::full; },
      "Keep the frames that `sonde report` folds away");
}

void add_export(CLI::App& verb, ExportOptions& options) {
  verb.add_option("--format", options.format, format_names() + " (default: by the file's extension)")
      ->type_name("FORMAT");
  choices_by_option[verb.get_option("--format")] = split(format_names(), ',');
  add_output(verb, options.output, "The file to write, or - for standard output")->required();
  add_selection(verb, options.write.selection);
  verb.add_flag_callback(
      "--fold", [&] { options.write.detail = Detail::folded; }, "Fold frames away as `sonde report` does");
  add_view(verb, options);
}

void add_diff(CLI::App& verb, DiffOptions& options) {
  add_input(verb, options.before, "before");
  verb.add_option("after", options.after, "Another")->required()->type_name("");
  add_event(verb, options.selection);
  verb.add_option("--fail-above", options.fail_above,
                  "Exit with 3 if the total, or one method, grew by more than this share of the total")
      ->type_name("PERCENT");
  verb.add_flag("--normalize", options.normalize, "Compare shares, for recordings of different lengths");
  add_output(verb, options.output, "Also write a differential flame graph, as HTML");
  add_rows(verb, options.limit, options.json);
}

Grammar grammar_of(const CLI::App& app) {
  Grammar grammar{split(app.get_description(), '\n').front()};
  for (const CLI::App* verb : app.get_subcommands({})) {
    const std::vector<std::string> lines = split(verb->get_description(), '\n');
    Grammar::Verb& described = grammar.verbs.emplace_back(
        Grammar::Verb{verb->get_name(), lines[0], {lines.begin() + 2, lines.end()}});
    for (const CLI::Option* option : verb->get_options()) {
      Grammar::Option& one = described.options.emplace_back(
          Grammar::Option{.choices = choices_by_option[option], .help = option->get_description()});
      one.value = option->get_positional()          ? option->get_name(true)
                  : option->get_expected_max() == 0 ? ""
                                                    : option->get_type_name();
      for (const std::string& name : option->get_snames()) one.names.push_back("-" + name);
      for (const std::string& name : option->get_lnames()) one.names.push_back("--" + name);
    }
  }
  return grammar;
}

int run(int argc, char** argv) {
  CLI::App app(kIntroduction, "sonde");
  app.formatter(std::make_shared<Help>());
  app.set_version_flag("--version", "sonde " SONDE_VERSION);
  app.require_subcommand(0, 1)->ignore_case();
  app.option_defaults()->ignore_case();
  RecordOptions record_options;
  ReportOptions report_options;
  ExportOptions export_options;
  DiffOptions diff_options;
  HeapOptions heap_options;
  TopOptions top_options;
  CountersOptions counters_options;
  Input input;
  pid_t pid = 0;
  std::function<int()> chosen = [&] { return tell(app.help()), 2; };
  const auto verb = [&](const char* name, const char* help, const std::vector<const char*>& examples,
                        const std::function<int()>& action) -> CLI::App& {
    std::string description = std::string(help) + "\n\nExamples:\n";
    for (const char* example : examples) description += fmt::format("  sonde {} {}\n", name, example);
    return *app.add_subcommand(name, description)->callback([&chosen, action] { chosen = action; });
  };
  add_record(verb("record", "Profile a command, or a running process",
                  {"-- dotnet app.dll", "--pid 1234 --duration 30s", "-e wall,lock --pid 1234",
                   "-e alloc,heap -- npm test", "--continuous /var/profiles -- dotnet app.dll"},
                  [&] { return record(record_options); }),
             record_options);
  add_report(verb("report", "Show a recording in the terminal",
                  {"app.sonde", "app.sonde --callers Parse", "app.sonde --event wall --thread worker",
                   "app.sonde --gc --json"},
                  [&] { return report(report_options); }),
             report_options);
  CLI::App& view_verb =
      verb("view", "Show a recording in a browser", {"app.sonde", "app.sonde -o ticket.html --no-source"},
           [&] { return view(export_options); });
  add_output(view_verb, export_options.output,
             "The file to write (default: a new one, named after the recording)");
  add_view(view_verb, export_options);
  add_export(verb("export", "Write a recording in another tool's format",
                  {"app.sonde -o app.pprof", "app.sonde --event alloc -o alloc.speedscope.json",
                   "app.sonde --format collapsed -o -"},
                  [&] { return export_recording(export_options); }),
             export_options);
  add_diff(verb("diff", "Compare two recordings",
                {"before.sonde after.sonde", "main.sonde branch.sonde --fail-above 5% -o diff.html"},
                [&] { return diff(diff_options); }),
           diff_options);
  CLI::App& top_verb = verb("top", "Watch a running process's hottest methods and threads", {"--pid 1234"},
                            [&] { return top(top_options); });
  add_pid(top_verb, top_options.pid, "The process")->required();
  top_verb.add_option("--duration", top_options.duration, "Stop after this long, such as 30s")
      ->type_name("TIME");
  CLI::App& heap_verb = verb("heap", "Show what holds a running process's memory; this pauses it",
                             {"--pid 1234"}, [&] { return heap(heap_options); });
  add_pid(heap_verb, heap_options.pid, "The process")->required();
  add_output(heap_verb, heap_options.output, "The file to write (default: a new PROGRAM-heap.sonde)");
  add_counters(verb("counters", "Show the counters of a recording or a running process",
                    {"--pid 1234", "--pid 1234 --filter gc --format csv", "app.sonde --format prometheus"},
                    [&] { return counters(counters_options); }),
               counters_options);
  add_input(verb("info", "Describe a recording", {"app.sonde"}, [&] { return info(input); }), input);
  verb("ps", "List the processes that can be profiled", {""}, ps);
  add_pid(verb("doctor", "Check what works here, and say how to fix what does not", {"", "--pid 1234"},
               [&] { return doctor(pid); }),
          pid, "Check this process");
  EnvOptions env_options;
  add_env(verb("env", "Print the variables with which the agent records by itself, or waits for an attach",
               {"--continuous /var/profiles -e cpu,alloc", "--format dockerfile"},
               [&] { return env(env_options); }),
          env_options);
  Shell shell = Shell::bash;
  add_choice(verb("completion", "Print the completions for a shell", {"bash"},
                  [&] { return print(completion(grammar_of(app), shell)), 0; }),
             "shell", shell, {{"bash", Shell::bash}, {"zsh", Shell::zsh}, {"fish", Shell::fish}},
             "The shell (default: bash)");
  verb("manual", "Print the man page", {"| man -l -"}, [&] { return print(man_page(grammar_of(app))), 0; });
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    if (error.get_exit_code() == 0) return app.exit(error);
    const auto verbs = app.get_subcommands();
    throw Error("{}; see `sonde {}--help`.", error.what(), verbs.empty() ? "" : verbs[0]->get_name() + " ")
        .with_status(2);
  }
  return chosen();
}

}  // namespace
}  // namespace sonde::cli

int main(int argc, char** argv) try {
  return sonde::cli::run(argc, argv);
} catch (const std::exception& error) {
  sonde::cli::tell("sonde: " + sonde::printable(error.what()) + "\n");
  const auto* known = dynamic_cast<const sonde::Error*>(&error);
  return known != nullptr ? known->status : 1;
}
