// Firefox Profiler's processed format (docs-developer/processed-profile-format.md in
// firefox-devtools/profiler). It changes often, so this keeps to one version, which their loader upgrades.

#include "formats/formats.h"
#include "formats/json.h"
#include "profile/shown_tree.h"
#include "terminal/summary.h"

namespace sonde {
namespace {

using Index = Profile::Index;

constexpr int kProcessedVersion = 49;
constexpr int kGeckoVersion = 29;
// By Category. The loader takes the grey one for its default.
constexpr const char* kColours[] = {"yellow", "blue", "purple", "orange", "brown", "green", "grey"};

struct Sampled {
  const Profile::Sample* sample;
  Category category;
};

class ThreadWriter {
 public:
  ThreadWriter(Json& json, const Profile& profile, Detail detail)
      : json_(json),
        profile_(profile),
        tree_(profile, detail, [this](Index frame) { return frames_(frame); }) {}

  void write(Index index, std::vector<Sampled>& samples, Unit unit,
             const std::vector<const Profile::Marker*>& markers) {
    const Profile::Thread& thread = profile_.threads[index];
    const record::Process& process = profile_.processes[thread.process].facts;
    const auto moment = [&](Profile::Time time) {
      return time == 0 ? std::nullopt : std::optional(milliseconds(time));
    };
    json_.field("name", thread.name.empty() ? "unnamed" : thread.name)
        .field("tid", thread.os_id)
        .field("pid", std::to_string(process.pid));
    json_.field("processName", process.name)
        .field("processType", "default")
        .field("isMainThread", thread.os_id == process.pid);
    json_.field("processStartupTime", milliseconds(process.start_time)).field("processShutdownTime", nullptr);
    json_.field("registerTime", milliseconds(thread.start))
        .field("unregisterTime", moment(thread.end))
        .array("pausedRanges", [] {});
    write_samples(samples, unit);
    write_markers(markers);
    write_stacks();
    write_frames();
    json_.values("stringArray", strings_.keys());
  }

 private:
  double milliseconds(Profile::Time time) const {
    return static_cast<double>(time - std::min(time, profile_.origin)) / 1000;
  }
  size_t category_of(Index frame) const {
    return static_cast<size_t>(own_category(profile_, frame).value_or(Category::unknown));
  }

  // Tables are by column.
  template <class Rows, class Columns>
  void table(const char* name, const Rows& rows, Columns columns) {
    json_.object(name, [&] {
      json_.field("length", rows.size());
      columns([&](const char* column, auto get) {
        if constexpr (std::is_scalar_v<decltype(get)>) {
          json_.values(column, rows, [&](const auto&) { return get; });
        } else {
          json_.values(column, rows, get);
        }
      });
    });
  }

  void write_samples(std::vector<Sampled>& samples, Unit unit) {
    std::ranges::stable_sort(samples, {}, [](const Sampled& one) { return one.sample->time; });
    table("samples", samples, [&](auto column) {
      json_.field("weightType", unit == Unit::microseconds ? "tracing-ms"
                                : unit == Unit::bytes      ? "bytes"
                                                           : "samples");
      column("stack", [&](const Sampled& one) { return tree_.node(one.sample->stack, one.category) - 1; });
      column("time", [&](const Sampled& one) { return milliseconds(one.sample->time); });
      column("weight", [&](const Sampled& one) {
        return static_cast<double>(one.sample->weight) / (unit == Unit::microseconds ? 1000 : 1);
      });
    });
  }

  void write_markers(const std::vector<const Profile::Marker*>& markers) {
    table("markers", markers, [&](auto column) {
      column("name", [&](const auto* marker) { return strings_(marker->name); });
      column("startTime", [&](const auto* marker) { return milliseconds(marker->start); });
      column("endTime", [&](const auto* marker) { return milliseconds(marker->start + marker->duration); });
      column("phase", [&](const auto* marker) { return marker->duration == 0 ? 0 : 1; });
      column("category", [&](const auto* marker) {
        return static_cast<int>(marker->name == record::kGcPauseMarker ? Category::gc : Category::user);
      });
      json_.objects("data", markers, [&](const Profile::Marker* marker) {
        std::string details;
        for (const auto& [key, value] : profile_.label_sets[marker->details])
          details.append(details.empty() ? "" : ", ").append(key).append(": ").append(value);
        json_.field("type", "Sonde").field("details", details);
      });
    });
  }

  void write_stacks() {
    table("stackTable", std::span(tree_.nodes()).subspan(1), [&](auto column) {
      column("frame", [](const Profile::Stack& node) { return node.frame; });
      column("prefix", [](const Profile::Stack& node) {
        return node.caller == 0 ? std::nullopt : std::optional(node.caller - 1);
      });
      column("category", [&](const Profile::Stack& node) { return category_of(frames_.keys()[node.frame]); });
      column("subcategory", 0);
    });
  }

  void write_frames() {
    Numbering<Index> functions;
    std::vector<Index> example_frames;
    table("frameTable", frames_.keys(), [&](auto column) {
      column("func", [&](Index frame) {
        const uint32_t function = functions(profile_.frames[frame].function);
        return example_frames.resize(functions.keys().size(), frame), function;
      });
      column("category", [&](Index frame) { return category_of(frame); });
      column("inlineDepth", [&](Index frame) { return profile_.frames[frame].inlined ? 1 : 0; });
      column("line", [&](Index frame) {
        return profile_.frames[frame].line == 0 ? std::nullopt : std::optional(profile_.frames[frame].line);
      });
      column("address", -1), column("subcategory", 0), column("innerWindowID", 0);
      for (const char* unused : {"nativeSymbol", "implementation", "column"}) column(unused, nullptr);
    });
    table("funcTable", example_frames, [&](auto column) {
      column("name", [&](Index frame) { return strings_(profile_.function_of(frame).name); });
      column("fileName", [&](Index frame) {
        const Index file = profile_.frames[frame].file;
        return file == 0 ? std::nullopt : std::optional(strings_(profile_.files[file]));
      });
      column("isJS", false), column("relevantForJS", false), column("resource", -1),
          column("lineNumber", nullptr), column("columnNumber", nullptr);
    });
    table("resourceTable", std::vector<int>(), [](auto column) {
      for (const char* name : {"lib", "name", "host", "type"}) column(name, 0);
    });
    table("nativeSymbols", std::vector<int>(), [](auto column) {
      for (const char* name : {"libIndex", "address", "name", "functionSize"}) column(name, 0);
    });
  }

  Json& json_;
  const Profile& profile_;
  Numbering<Index> frames_;
  Numbering<std::string_view> strings_;
  ShownTree tree_;
};

void write_meta(Json& json, const Profile& profile) {
  const uint32_t rate = profile.processes.back().facts.rate;
  json.field("version", kGeckoVersion)
      .field("preprocessedProfileVersion", kProcessedVersion)
      .field("product", subject(profile));
  json.field("startTime", static_cast<double>(profile.origin) / 1000)
      .field("interval", rate == 0 ? 1.0 : 1000.0 / rate);
  // Unless it is told that the names are final, the loader asks a server for them.
  json.field("processType", 0)
      .field("stackwalk", 0)
      .field("symbolicated", true)
      .field("usesOnlyOneStackType", true);
  size_t category = 0;
  json.objects("categories", kColours, [&](const char* colour) {
    json.field("name", kCategoryNames[category++])
        .field("color", colour)
        .values("subcategories", std::array{"Other"});
  });
  json.objects("markerSchema", std::array{"Sonde"}, [&](const char* name) {
    json.field("name", name)
        .field("tableLabel", "{marker.data.details}")
        .values("display", std::array{"marker-chart", "marker-table", "timeline-overview"});
    json.objects("data", std::array{"details"}, [&](const char* key) {
      json.field("key", key).field("format", "string").field("searchable", true);
    });
  });
}

}  // namespace

std::string write_firefox(const Profile& profile, const WriteOptions& options) {
  std::map<Index, std::pair<std::vector<Sampled>, std::vector<const Profile::Marker*>>> threads;
  for_each_selected(profile, options.selection, [&](const Profile::Sample& sample, Category category) {
    threads[sample.thread].first.push_back({&sample, category});
  });
  for (const Profile::Marker& marker : profile.markers) threads[marker.thread].second.push_back(&marker);
  if (threads.empty()) threads[0];  // the loader refuses a profile with none
  const Unit unit = profile.unit(chosen_event(profile, options.selection));
  Json json;
  json.object("meta", [&] { write_meta(json, profile); }).array("libs", [] {});
  json.array("threads", [&] {
    for (auto& thread : threads) {
      json.object([&] {
        ThreadWriter(json, profile, options.detail_or_full())
            .write(thread.first, thread.second.first, unit, thread.second.second);
      });
    }
  });
  return json.finish();
}

}  // namespace sonde
