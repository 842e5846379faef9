// ExportProfilesServiceRequest in opentelemetry-proto 1.11, where profiles are at v1development.

#include <charconv>
#include <protozero/pbf_writer.hpp>

#include "formats/formats.h"
#include "formats/value_types.h"
#include "profile/shown_tree.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace sonde::otlp {
namespace {

using Index = Profile::Index;
using protozero::pbf_writer;

enum RequestField : uint32_t { kResourceProfiles = 1, kDictionary };
enum DictionaryField : uint32_t {
  kMappings = 1,
  kLocations,
  kFunctions,
  kLinks,
  kStrings,
  kAttributes,
  kStacks
};
enum GroupField : uint32_t { kOwner = 1, kMembers };  // of ResourceProfiles and ScopeProfiles
enum ProfileField : uint32_t {
  kSampleType = 1,
  kSamples,
  kTime,
  kDuration,
  kPeriodType,
  kPeriod,
  kProfileId
};
enum SampleField : uint32_t { kStack = 1, kSampleAttributes, kLink, kValues, kTimes };
enum PairField : uint32_t {
  kFirst = 1,
  kSecond
};  // of KeyValue, ValueType, Line, Link and InstrumentationScope
enum ValueField : uint32_t { kText = 1, kInteger = 3 };
enum OtherField : uint32_t {
  kMappedFile = 4,
  kMapping = 1,
  kLines = 3,
  kLocationAttributes = 4,
  kName = 1,
  kFile = 3,
  kStartLine = 4
};

template <class Write>
std::string message(Write write) {
  std::string bytes;
  pbf_writer out(bytes);
  write(out);
  return bytes;
}

std::string any_value(const std::string& text) {
  return message([&](pbf_writer& out) { out.add_string(kText, text); });
}
std::string any_value(int64_t number) {
  return message([&](pbf_writer& out) { out.add_int64(kInteger, number); });
}

// Empty unless the text is that many bytes in hexadecimal.
std::string from_hexadecimal(std::string_view text, size_t size) {
  std::string bytes;
  for (uint8_t byte = 0;
       text.size() >= 2 && std::from_chars(text.data(), text.data() + 2, byte, 16).ptr == text.data() + 2;
       text.remove_prefix(2))
    bytes += static_cast<char>(byte);
  return bytes.size() == size && text.empty() ? bytes : "";
}

class Writer {
 public:
  Writer(const Profile& profile, const WriteOptions& options)
      : profile_(profile), options_(options), reader_(profile, options.detail_or_full()) {
    // Entry 0 of each table is its zero value.
    for (uint32_t table = kMappings; table <= kStacks; ++table)
      tables_[table](table == kLinks ? link(std::string(16, '\0'), std::string(8, '\0')) : "");
  }

  std::string write() {
    std::vector<std::string> profiles(profile_.processes.size());
    for (const Event event : options_.selection.event
                                 ? std::vector{chosen_event(profile_, options_.selection)}
                                 : recorded_events(profile_))
      add_profiles(event, profiles);
    return message([&](pbf_writer& request) {
      for (Index process = 1; process < profiles.size(); ++process) {
        if (profiles[process].empty()) continue;
        pbf_writer resource(request, kResourceProfiles);
        resource.add_message(kOwner, describe(profile_.processes[process].facts));
        resource.add_message(kMembers, message([](pbf_writer& scope) {
                                         pbf_writer tool(scope, kOwner);
                                         tool.add_string(kFirst, "sonde");
                                         tool.add_string(kSecond, SONDE_VERSION);
                                       }) + profiles[process]);
      }
      pbf_writer dictionary(request, kDictionary);
      for (uint32_t table = kMappings; table <= kStacks; ++table) {
        for (const std::string& entry : tables_[table].keys()) dictionary.add_message(table, entry);
      }
    });
  }

 private:
  static std::string link(const std::string& trace, const std::string& span) {
    return message([&](pbf_writer& out) { out.add_bytes(kFirst, trace), out.add_bytes(kSecond, span); });
  }
  static std::string describe(const record::Process& process) {
    std::map<std::string, std::string> values{{record::kServiceAttribute, any_value(service_of(process))}};
    if (process.pid != 0)
      values["process.pid"] = any_value(process.pid),
      values["process.runtime.description"] = any_value(process.runtime);
    for (const auto& [key, value] : process.attributes) values[key] = any_value(value);
    return message([&](pbf_writer& resource) {
      for (const auto& [key, value] : values) {
        pbf_writer pair(resource, kFirst);
        pair.add_string(kFirst, key);
        pair.add_message(kSecond, value);
      }
    });
  }

  uint32_t text(std::string_view text) { return tables_[kStrings](std::string(text)); }
  uint32_t attribute(std::string_view key, const std::string& value) {
    return tables_[kAttributes](message(
        [&](pbf_writer& out) { out.add_uint32(kFirst, text(key)), out.add_message(kSecond, value); }));
  }

  uint32_t function_of(const Profile::Frame& frame) {
    const Profile::Function& function = profile_.functions[frame.function];
    return tables_[kFunctions](message([&](pbf_writer& out) {
      out.add_uint32(kName, text(function.name));
      out.add_uint32(kFile, text(profile_.files[frame.file != 0 ? frame.file : function.file]));
      out.add_uint32(kStartLine, function.line);
    }));
  }

  uint32_t location_of(const LocationFrames& frames) {
    uint32_t& index = locations_[frames];
    if (index != 0) return index;
    const std::string& module = profile_.module_of(frames[0]).name;
    const char* kind = profile_.function_of(frames[0]).file != 0 ? "v8js"
                       : is_managed(profile_, frames[0])         ? "dotnet"
                                                                 : "native";
    return index = tables_[kLocations](message([&](pbf_writer& out) {
             if (!module.empty())
               out.add_uint32(kMapping, tables_[kMappings](message([&](pbf_writer& mapping) {
                                mapping.add_uint32(kMappedFile, text(module));
                              })));
             for (auto frame = frames.rbegin(); frame != frames.rend(); ++frame) {
               pbf_writer line(out, kLines);
               line.add_uint32(kFirst, function_of(profile_.frames[*frame]));
               line.add_uint32(kSecond, profile_.frames[*frame].line);
             }
             const uint32_t type[] = {attribute("profile.frame.type", any_value(kind))};
             out.add_packed_uint32(kLocationAttributes, std::begin(type), std::end(type));
           }));
  }

  uint32_t stack_of(Index stack, Category category) {
    uint32_t& index = stacks_[uint64_t{stack} << 8 | static_cast<uint8_t>(category)];
    if (index != 0) return index;
    std::vector<uint32_t> locations;
    for_each_location(profile_, reader_.frames({stack, category, 0}),
                      [&](const LocationFrames& frames) { locations.push_back(location_of(frames)); });
    return index = tables_[kStacks](message([&](pbf_writer& out) {
             out.add_packed_uint32(kFirst, locations.rbegin(), locations.rend());
           }));
  }

  // Numbers the fields that make up a sample's identity, but for its stack.
  uint32_t context_of(Index thread, Index labels) {
    const auto [known, added] = contexts_.try_emplace(uint64_t{thread} << 32 | labels);
    if (!added) return known->second;
    std::vector<uint32_t> attributes;
    if (const Profile::Thread& facts = profile_.threads[thread]; facts.os_id != 0)
      attributes = {attribute("thread.id", any_value(facts.os_id)),
                    attribute("thread.name", any_value(facts.name))};
    const std::string trace = from_hexadecimal(profile_.label(labels, "trace_id"), 16);
    const std::string span = from_hexadecimal(profile_.label(labels, "span_id"), 8);
    const bool linked = !trace.empty() && !span.empty();
    for (const auto& [key, value] : profile_.label_sets[labels]) {
      if (!linked || (key != "trace_id" && key != "span_id"))
        attributes.push_back(attribute(key, any_value(value)));
    }
    return known.value() = encoded_contexts_(message([&](pbf_writer& out) {
             out.add_packed_uint32(kSampleAttributes, attributes.begin(), attributes.end());
             if (linked) out.add_uint32(kLink, tables_[kLinks](link(trace, span)));
           }));
  }

  // Appends a Profile field to each process's that has samples.
  void add_profiles(Event event, std::vector<std::string>& profiles) {
    std::map<Index, std::string> by_process;  // their Sample fields
    const uint64_t scale = WeightType(profile_, event, 0).scale;
    const auto key_of = [&](const Profile::Sample& sample, Category category) {
      return std::pair<uint64_t, uint64_t>(
          uint64_t{profile_.threads[sample.thread].process} << 32 | stack_of(sample.stack, category),
          context_of(sample.thread, sample.labels));
    };
    std::string bytes;
    const auto add_series = [&](std::span<const KeyedSample> series) {
      pbf_writer out(bytes = encoded_contexts_.keys()[series[0].key.second]);
      out.add_uint32(kStack, static_cast<uint32_t>(series[0].key.first));
      {
        protozero::packed_field_uint64 weights(out, kValues);
        for (const auto& [key, sample] : series) weights.add_element(sample->weight * scale);
      }
      {
        protozero::packed_field_fixed64 times(out, kTimes, series.size());
        for (const auto& [key, sample] : series)
          times.add_element(std::min(std::max(sample->time, profile_.start), profile_.end) * 1000);
      }
      pbf_writer(by_process[series[0].key.first >> 32]).add_message(kSamples, bytes);
    };
    for_each_series(profile_, {.event = event, .idle = options_.selection.idle}, key_of, add_series);
    for (auto& [process, fields] : by_process) {
      const record::Process& facts = profile_.processes[process].facts;
      const WeightType type(profile_, event, facts.rate);
      pbf_writer out(fields);
      for (const uint32_t field : {kSampleType, kPeriodType})
        out.add_message(field, message([&](pbf_writer& pair) {
                          pair.add_uint32(kFirst, text(type.name)), pair.add_uint32(kSecond, text(type.unit));
                        }));
      out.add_fixed64(kTime, profile_.start * 1000);
      out.add_uint64(kDuration, (profile_.end - profile_.start) * 1000 + 1);  // the end is not part of it
      out.add_int64(kPeriod, type.period);
      // The same each time that it is sent, so that a server can tell a repeat.
      const uint64_t identity[] = {facts.pid, facts.start_time, profile_.start, profile_.end, bit(event)};
      const XXH128_hash_t id = XXH3_128bits(identity, sizeof identity);
      out.add_bytes(kProfileId, reinterpret_cast<const char*>(&id), sizeof id);
      pbf_writer(profiles[process]).add_message(kMembers, std::exchange(fields, {}));
    }
  }

  const Profile& profile_;
  const WriteOptions& options_;
  StackReader reader_;
  Numbering<std::string> tables_[kStacks + 1];  // encoded entries, by field
  std::unordered_map<LocationFrames, uint32_t> locations_;
  NumberMap<uint32_t> stacks_;
  NumberMap<uint32_t> contexts_;
  Numbering<std::string> encoded_contexts_;
};

}  // namespace
}  // namespace sonde::otlp

std::string sonde::write_otlp(const Profile& profile, const WriteOptions& options) {
  return otlp::Writer(profile, options).write();
}
