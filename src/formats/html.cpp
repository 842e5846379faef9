// The page is the viewer's script and style, and a payload: gzip and base64 around a line of JSON and a run
// of LEB128 numbers. viewer/payload.ts reads it. No name is ever part of the markup.

#include "formats/html.h"

#include <resolv.h>

#include <filesystem>

#include "binary/text.h"
#include "formats/gzip.h"
#include "profile/live_heap.h"
#include "profile/shown_tree.h"
#include "profile/sources.h"
#include "terminal/diff_table.h"
#include "terminal/event_tables.h"
#include "terminal/json_tables.h"
#include "terminal/summary.h"

#define SONDE_INCLUDE_TEXT(name, file)                                                                 \
  asm(".pushsection .rodata\n" #name ": .incbin \"" SONDE_VIEWER "/" file "\"\n.byte 0\n.popsection"); \
  extern "C" const char name[]  // NOLINT(bugprone-macro-parentheses): a declaration

SONDE_INCLUDE_TEXT(sonde_viewer_script, "main.js");
SONDE_INCLUDE_TEXT(sonde_viewer_style, "style.css");

namespace sonde {
namespace {

using Index = Profile::Index;

struct Row {
  uint64_t time;
  Index thread, node, labels;
  Category category;
  uint64_t weight;

  auto identity() const { return std::tie(time, thread, node, labels, category); }
};

// Past what a page can hold, equal samples that are near in time are merged. No weight is lost.
void merge_rows(std::vector<Row>& rows, uint64_t duration) {
  constexpr size_t kMaxRows = 1'200'000;
  constexpr uint64_t kFinest = 100;
  for (uint64_t step = rows.size() > kMaxRows ? duration / 4096 + 1 : kFinest;; step *= 4) {
    for (Row& row : rows) row.time -= row.time % step;
    std::ranges::sort(
        rows, [](const Row& first, const Row& second) { return first.identity() < second.identity(); });
    size_t kept = 0;
    for (const Row& row : rows)
      kept != 0 && rows[kept - 1].identity() == row.identity() ? void(rows[kept - 1].weight += row.weight)
                                                               : void(rows[kept++] = row);
    rows.resize(kept);
    if (kept <= kMaxRows || step > duration) return;
  }
}

// A recording may name any file, and the page may be passed on, so only source code is put in it.
bool is_source_code(const std::string& path) {
  const std::set<std::string> extensions = {
      ".cs", ".fs", ".fsx", ".vb",  ".razor", ".cshtml", ".c",  ".cc",  ".cpp", ".cxx", ".h",  ".hpp",
      ".rs", ".go", ".js",  ".mjs", ".cjs",   ".jsx",    ".ts", ".mts", ".cts", ".tsx", ".ets"};
  return extensions.contains(folded(std::filesystem::path(path).extension().string()));
}

class Page {
 public:
  Json json;

  // A page may have the stacks of two profiles, which share functions by name.
  void begin_profile(const Profile& profile, Detail detail) {
    end_profile();
    tree_.emplace(
        profile, detail,
        [this, &profile, known = std::vector<Index>(profile.frames.size(), UINT32_MAX)](Index index) mutable {
          if (known[index] != UINT32_MAX) return known[index];
          const Profile::Frame& frame = profile.frames[index];
          const Index function = functions_({profile.function_of(index).name, profile.module_of(index).name});
          kinds_.resize(functions_.keys().size(), kind_of(profile, index));
          return known[index] = frames_(
                     {function, files_(profile.files[frame.file]), frame.line, frame.inlined ? 1U : 0U});
        });
  }
  Index node(Index stack, Category category) { return first_node_ + tree_->node(stack, category); }

  void add_rows(const std::vector<Row>& rows) {
    json.field("rows", rows.size());
    uint64_t time = 0;
    for (const Row& row : rows) append_uleb(samples_, row.time - std::exchange(time, row.time));
    for (const auto column : {&Row::thread, &Row::node, &Row::labels}) {
      for (const Row& row : rows) append_uleb(samples_, row.*column);
    }
    for (const Row& row : rows) samples_ += static_cast<char>(row.category);
    for (const Row& row : rows) append_uleb(samples_, row.weight);
  }

  std::string finish(const WriteOptions& options) {
    end_profile();
    json.field("nodes", first_node_).values("categories", kCategoryNames).values("files", files_.keys());
    json.values("names", functions_.keys(), [](const auto& function) { return function.first; });
    json.values("modules", functions_.keys(), [](const auto& function) { return function.second; })
        .values("kinds", kinds_);
    json.object("sources", [&] {
      if (!options.no_source) add_sources(options.source_root);
    });
    const std::string packed = gzip(json.finish() + nodes_ + samples_);
    std::string text(packed.size() * 4 / 3 + 8, '\0');
    text.resize(b64_ntop(reinterpret_cast<const unsigned char*>(packed.data()), packed.size(), text.data(),
                         text.size()));
    return std::string(
               R"(<!doctype html><html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">)"
               R"(<meta http-equiv="Content-Security-Policy" content="default-src 'none'; script-src 'unsafe-inline'; style-src 'unsafe-inline'; img-src data:">)"
               R"(<title>Sonde</title><link rel="icon" href="data:,"><style>)") +
           sonde_viewer_style +
           R"(</style><body><noscript>This profile needs JavaScript.</noscript><script id="payload" type="text/plain">)" +
           text + "</script><script>" + sonde_viewer_script + "</script>\n";
  }

 private:
  static int kind_of(const Profile& profile, Index frame) {
    const Index function = profile.frames[frame].function;
    if (function == Profile::kJit || function == Profile::kGc)
      return static_cast<int>(function == Profile::kJit ? Category::jit : Category::gc);
    const int wait = static_cast<int>(Category::sleeping) + static_cast<int>(function) -
                     static_cast<int>(Profile::kFirstWait);
    if (function >= Profile::kFirstWait && wait <= static_cast<int>(Category::idle)) return wait;
    const bool named = !profile.functions[function].name.starts_with('[');
    const Category fallback = !named             ? Category::runtime
                              : profile.imported ? Category::user
                                                 : Category::unknown;
    const std::optional<Category> own = own_category(profile, frame);
    return own || fallback != Category::unknown ? static_cast<int>(own.value_or(fallback))
                                                : kCategoryNames.size();  // a type
  }

  void end_profile() {
    if (!tree_) return;
    const std::vector<Profile::Stack>& nodes = tree_->nodes();
    for (Index node = 1; node < nodes.size(); ++node) {
      append_uleb(nodes_, nodes[node].caller == 0 ? 0 : node - nodes[node].caller);
      for (const uint32_t number : frames_.keys()[nodes[node].frame]) append_uleb(nodes_, number);
    }
    first_node_ += nodes.size() - 1;
    tree_.reset();
  }

  // Only the lines near those that were sampled.
  void add_sources(const std::string& root) {
    constexpr uint32_t kContext = 3;
    constexpr size_t kMaxLineLength = 400;
    std::map<Index, std::set<uint32_t>> wanted;
    for (const auto& [function, file, line, inlined] : frames_.keys()) {
      for (uint32_t offset = 0; line != 0 && offset <= 2 * kContext; ++offset)
        wanted[file].insert(line + offset - kContext);
    }
    for (const auto& entry : wanted) {
      const auto path = is_source_code(files_.keys()[entry.first])
                            ? find_source(files_.keys()[entry.first], root)
                            : std::nullopt;
      if (!path) continue;
      const std::vector<std::string> code = read_lines(*path);
      json.object(std::to_string(entry.first), [&] {
        for (const uint32_t line : entry.second) {
          if (line - 1 < code.size())
            json.field(std::to_string(line), printable(code[line - 1].substr(0, kMaxLineLength)));
        }
      });
    }
  }

  std::optional<ShownTree> tree_;
  Index first_node_ = 0;
  Numbering<std::pair<std::string_view, std::string_view>> functions_;
  std::vector<int> kinds_;
  Numbering<std::string> files_;
  Numbering<std::array<uint32_t, 4>> frames_;  // function, file, line, inlined
  std::string nodes_;
  std::string samples_;
};

void add_event(Page& page, const Profile& profile, Event event, const Categories& categories) {
  const Group all = select(profile, {.event = event}).front();
  std::vector<Row> rows;
  const auto add = [&](const Profile::Sample& sample) {
    const Category category = categories.of(sample, event);
    rows.push_back({sample.time - std::min(sample.time, profile.start), sample.thread,
                    page.node(sample.stack, category), sample.labels, category, sample.weight});
  };
  const bool by_census = event == Event::heap && !profile.censuses.empty();
  if (by_census) {
    for (const Profile::Census& census : profile.censuses) {
      for (const Profile::LiveSite& site : census.sites) add(site.sample);
    }
  } else {
    std::ranges::for_each(profile.samples(event), add);
  }
  // A census keeps its time, and a wait its length, which the viewer cuts to the range.
  const bool spans = (event == Event::wall || event == Event::lock) && rows.size() < 1'200'000;
  by_census || spans ? void(std::ranges::stable_sort(rows, {}, &Row::time))
                     : merge_rows(rows, profile.end - profile.start);
  page.json.field("name", kEventNames[static_cast<size_t>(event)])
      .field("unit", kUnitNames[static_cast<size_t>(profile.unit(event))]);
  page.json.field("headline", headline(profile, all))
      .field("spans", spans && !profile.imported)
      .field("byCensus", by_census);
  page.add_rows(rows);
}

std::vector<Table> summary_tables(const Profile& profile) {
  constexpr size_t kRows = 50;
  std::vector<Table> tables{gc_tables(profile, 1).front(), leak_table(profile, kRows)};
  if (profile.heap_types.empty()) return tables;
  const Group heap = select(profile, {.event = Event::heap}).front();
  return event_tables(profile, heap, heap.weight, kRows);
}

void add_timeline(Json& json, const Profile& profile) {
  const auto offset = [&](Profile::Time time) { return time - std::min(time, profile.start); };
  Index index = 0;
  json.objects("threads", profile.threads, [&](const Profile::Thread& thread) {
    json.field("name", thread_title(profile, index++)).field("process", thread.process);
  });
  json.array("labels", [&] {
    for (const auto& labels : profile.label_sets) {
      json.array([&] {
        for (const auto& [key, value] : labels) json.value(std::string(key).append(": ").append(value));
      });
    }
  });
  json.array("markers", [&] {
    for (const Profile::Marker& marker : profile.markers)
      json.array([&] {
        json.value(marker.name).value(offset(marker.start)).value(marker.duration).value(marker.details);
      });
  });
  json.objects("censuses", profile.censuses, [&](const Profile::Census& census) {
    json.field("time", offset(census.time)).field("process", census.process).field("full", census.full);
  });
  json.objects("counters", std::span(profile.counters).subspan(1), [&](const Profile::Counter& counter) {
    json.field("name", counter.full_name()).field("unit", counter.facts.unit);
    json.field("monotonic", counter.facts.variance == Variance::monotonic);
    json.values("times", counter.values, [&](const auto& value) { return offset(value.first); });
    json.values("values", counter.values, [](const auto& value) { return value.second; });
  });
}

}  // namespace

std::string write_html(const Profile& profile, const WriteOptions& options) {
  const Event first = chosen_event(profile, options.selection);
  Page page;
  Json& json = page.json;
  page.begin_profile(profile, options.detail.value_or(Detail::folded));
  const Categories categories(profile);
  json.field("title", subject(profile))
      .field("start", profile.start)
      .field("duration", profile.heap_types.empty() ? profile.end - profile.start : 0);
  json.field("firstEvent", kEventNames[static_cast<size_t>(first)]).field("diff", false);
  Notes notes = caveats(profile);
  std::ranges::move(event_caveats(profile, {.event = Event::heap}), std::back_inserter(notes));
  json.values("notes", notes).objects("findings", find_findings(profile), [&](const Finding& finding) {
    add_finding(json, finding);
  });
  json.objects("tables", summary_tables(profile), [&](const Table& table) { add_texts(json, table); });
  json.objects("events", recorded_events(profile),
               [&](Event event) { add_event(page, profile, event, categories); });
  add_timeline(json, profile);
  return page.finish(options);
}

std::string write_diff_html(const Comparison& comparison) {
  Page page;
  Json& json = page.json;
  // The first profile's samples are thread 0's, and the second's are thread 1's.
  std::vector<Row> rows;
  for (const Index side : {0, 1}) {
    page.begin_profile(*comparison.sides[side].profile, Detail::folded);
    for (const StackWeight& stack : comparison.sides[side].all.stacks) {
      const auto weight = static_cast<uint64_t>(
          std::llround(static_cast<double>(stack.weight) * (side == 0 ? comparison.scale : 1)));
      rows.push_back({0, side, page.node(stack.stack, stack.category), 0, stack.category, weight});
    }
  }
  const Event event = comparison.sides[0].all.event;
  json.field("title",
             subject(*comparison.sides[0].profile) + " \u2192 " + subject(*comparison.sides[1].profile))
      .field("start", 0)
      .field("duration", 0);
  json.field("firstEvent", kEventNames[static_cast<size_t>(event)])
      .field("diff", true)
      .array("notes", [] {})
      .array("findings", [] {});
  json.objects("tables", std::array{diff_table(comparison, 100)},
               [&](const Table& table) { add_texts(json, table); });
  json.objects("events", std::array{event}, [&](Event) {
    json.field("name", kEventNames[static_cast<size_t>(event)])
        .field("unit", kUnitNames[static_cast<size_t>(comparison.unit)]);
    json.field("headline", diff_headline(comparison)).field("spans", false).field("byCensus", false);
    page.add_rows(rows);
  });
  add_timeline(json, Profile());
  return page.finish({.no_source = true});
}

}  // namespace sonde
