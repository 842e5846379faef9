// The command line's grammar. This is the only file that includes CLI11, which is slow to compile.

#include <CLI/CLI.hpp>

#include "binary/error.h"
#include "binary/text.h"
#include "cli/verbs.h"

namespace sonde::cli {
namespace {

constexpr const char* kIntroduction = R"(Sonde shows where a .NET program's CPU time goes.

Examples:
  sonde record -- dotnet app.dll          profile a program from its start
  sonde record --pid 1234 --duration 30s  profile one that is running
  sonde report app.sonde --tree           read a recording
)";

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
  verb.add_option_function<std::string>(name, choose, help)->type_name(listed.size() < 32 ? listed : "NAME");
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

void add_recording(CLI::App& verb, std::string& recording) {
  verb.add_option("recording", recording, "A .sonde file, or a folder of them")->required()->type_name("");
}

void add_selection(CLI::App& verb, Selection& selection) {
  std::vector<std::pair<std::string, Event>> events;
  for (size_t i = 0; i < kEventCount; ++i) events.emplace_back(kEventNames[i], static_cast<Event>(i));
  add_choice(verb, "--event", selection.event, events, "The event to read (default: cpu)");
  verb.add_option("--thread", selection.thread, "Only threads with this id, or with this in their name");
  add_choice(verb, "--by", selection.split,
             {{"thread", Split::thread},
              {"process", Split::process},
              {"assembly", Split::assembly},
              {"tier", Split::tier}},
             "Split the samples; assembly and tier are those of the running frame");
}

void add_pid(CLI::App& verb, pid_t& pid, const std::string& help) {
  verb.add_option("-p,--pid", pid, help)->transform(whole_number(1, INT32_MAX))->type_name("PID");
}

void add_record(CLI::App& verb, RecordOptions& options) {
  verb.add_option("-o,--output", options.output, "The file to write (default: a new PROGRAM.sonde)")
      ->type_name("FILE");
  verb.add_option("-e,--events", options.events, "What to record: cpu")->type_name("LIST");
  verb.add_option("--rate", options.rate, "Samples per second of a thread's CPU time (default: 250)")
      ->transform(whole_number(1, 20'000))
      ->type_name("HZ");
  verb.add_option("--duration", options.duration, "Stop recording after this long, such as 30s")
      ->type_name("TIME");
  add_pid(verb, options.pid, "Attach to this running process");
  verb.add_option("command", options.command, "The command to run, after --")->type_name("");
  verb.positionals_at_end();
}

void add_report(CLI::App& verb, ReportOptions& options) {
  add_recording(verb, options.recording);
  auto* tree = verb.add_flag("--tree", options.tree, "The call tree, from the roots down");
  auto* callers = verb.add_option("--callers", options.callers, "Who calls this method")
                      ->type_name("METHOD")
                      ->excludes(tree);
  auto* lines = verb.add_flag("--lines", options.lines, "The hottest source lines")->excludes(tree, callers);
  verb.add_option("--source", options.source, "This method's source, with the cost of each line")
      ->type_name("METHOD")
      ->excludes(tree, callers, lines);
  verb.add_option("--source-root", options.source_root, "Where to look for source files that have moved")
      ->type_name("DIR");
  add_selection(verb, options.selection);
  verb.add_flag("--full", options.full, "Keep the frames of the host, task plumbing, the JIT and the GC");
  verb.add_option("--limit", options.limit, "Rows to show, or 0 for all (default: 30)")
      ->transform(whole_number(0, INT32_MAX))
      ->type_name("N");
}

void add_export(CLI::App& verb, ExportOptions& options) {
  add_recording(verb, options.recording);
  verb.add_option("--format", options.format, "collapsed")->required()->type_name("FORMAT");
  verb.add_option("-o,--output", options.output, "The file to write, or - for standard output")
      ->required()
      ->type_name("FILE");
  add_selection(verb, options.selection);
  verb.add_flag("--fold", options.fold, "Fold frames away as `sonde report` does");
}

int run(int argc, char** argv) {
  CLI::App app(kIntroduction, "sonde");
  app.set_version_flag("--version", "sonde " SONDE_VERSION);
  app.require_subcommand(0, 1)->ignore_case();
  app.option_defaults()->ignore_case();
  RecordOptions record_options;
  ReportOptions report_options;
  ExportOptions export_options;
  std::string recording;
  pid_t pid = 0;
  std::function<int()> chosen = [&] { return tell(app.help()), 2; };
  const auto verb = [&](const char* name, const char* help, const std::function<int()>& action) -> CLI::App& {
    return *app.add_subcommand(name, help)->callback([&chosen, action] { chosen = action; });
  };
  add_record(
      verb("record", "Profile a command, or a running process", [&] { return record(record_options); }),
      record_options);
  add_report(verb("report", "Show a recording's hottest methods, call tree or lines",
                  [&] { return report(report_options); }),
             report_options);
  add_export(verb("export", "Write a recording in another tool's format",
                  [&] { return export_recording(export_options); }),
             export_options);
  add_recording(verb("info", "Describe a recording", [&] { return info(recording); }), recording);
  verb("ps", "List the processes that can be profiled", ps);
  add_pid(
      verb("doctor", "Check what works here, and say how to fix what does not", [&] { return doctor(pid); }),
      pid, "Check this process");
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
