// proto/profile.proto in google/pprof.

#include <protozero/pbf_reader.hpp>
#include <protozero/pbf_writer.hpp>

#include "binary/files.h"
#include "formats/formats.h"
#include "formats/gzip.h"
#include "formats/value_types.h"
#include "profile/shown_tree.h"

namespace sonde {
namespace {

using Index = Profile::Index;
using protozero::pbf_reader;
using protozero::pbf_writer;

enum ProfileField : uint32_t {
  kSampleType = 1,
  kSample,
  kMapping,
  kLocation,
  kFunction,
  kString,
  kTime = 9,
  kDuration,
  kPeriodType,
  kPeriod,
  kDefaultType = 14
};
enum ValueTypeField : uint32_t { kType = 1, kUnit };
enum SampleField : uint32_t { kLocationIds = 1, kValues, kLabel };
enum LabelField : uint32_t { kKey = 1, kText, kNumber };
enum MappingField : uint32_t {
  kId = 1,
  kMappedFile = 5,
  kHasFunctions = 7,
  kHasFiles,
  kHasLines,
  kHasInlineFrames
};
enum LocationField : uint32_t { kMappingId = 2, kAddress, kLine };
enum LineField : uint32_t { kFunctionId = 1, kLineNumber };
enum FunctionField : uint32_t { kName = 2, kSystemName, kFile };

constexpr const char* kThreadName = "thread name";
constexpr const char* kThreadId = "thread id";

class Writer {
 public:
  Writer(const Profile& profile, const WriteOptions& options)
      : profile_(profile), options_(options), reader_(profile, options.detail_or_full()) {
    text("");
  }

  std::string write() {
    const Event event = chosen_event(profile_, options_.selection);
    const WeightType weight(profile_, event, profile_.processes.back().facts.rate);
    value_type(kSampleType, kTypeNames[static_cast<size_t>(event)].first, "count");
    value_type(kSampleType, weight.name, weight.unit);
    value_type(kPeriodType, weight.name, weight.unit);
    out_.add_int64(kPeriod, weight.period);
    out_.add_int64(kDefaultType, text(weight.name));
    out_.add_uint64(kTime, profile_.start * 1000);
    out_.add_uint64(kDuration, (profile_.end - profile_.start) * 1000);
    write_samples(event, weight.scale);
    write_code();
    for (const std::string& entry : texts_.keys()) out_.add_string(kString, entry);
    return gzip(bytes_);
  }

 private:
  uint32_t text(std::string_view entry) { return texts_(std::string(entry)); }

  void value_type(uint32_t field, std::string_view type, std::string_view unit) {
    pbf_writer message(out_, field);
    message.add_int64(kType, text(type));
    message.add_int64(kUnit, text(unit));
  }

  void write_samples(Event event, uint64_t scale) {
    const bool counts_itself = kTypeNames[static_cast<size_t>(event)].first == "samples";
    const auto key_of = [&](const Profile::Sample& sample, Category category) {
      return std::pair(uint64_t{sample.stack} << 8 | static_cast<uint8_t>(category),
                       uint64_t{options_.labels_make_series ? 0 : sample.thread} << 32 | sample.labels);
    };
    uint64_t last_stack = UINT64_MAX;
    std::vector<uint64_t> locations;
    for_each_series(profile_, options_.selection, key_of, [&](std::span<const KeyedSample> series) {
      const auto [stack, context] = series[0].key;
      const auto category = static_cast<Category>(stack & 0xFF);
      const Index thread = context >> 32;
      const Index labels = series[0].sample->labels;
      std::array<uint64_t, 2> values{};
      for (const auto& [key, one] : series)
        values[0] += counts_itself ? std::max(one->count, 1U) : one->count, values[1] += one->weight * scale;
      if (std::exchange(last_stack, stack) != stack)
        locations = locations_of(reader_.frames({series[0].sample->stack, category, 0}));
      pbf_writer sample(out_, kSample);
      sample.add_packed_uint64(kLocationIds, locations.rbegin(), locations.rend());
      sample.add_packed_uint64(kValues, values.begin(), values.end());
      const auto label = [&](std::string_view name, LabelField field, uint64_t value) {
        if (value == 0) return;
        pbf_writer message(sample, kLabel);
        message.add_int64(kKey, text(name));
        message.add_uint64(field, value);
      };
      label(kThreadName, kText, text(profile_.threads[thread].name));
      label(kThreadId, kNumber, profile_.threads[thread].os_id);
      if (event == Event::wall || event == Event::lock)
        label("state", kText,
              text(is_wait(category) ? kCategoryNames[static_cast<size_t>(category)] : "running"));
      for (const auto& [name, value] : profile_.label_sets[labels]) {
        if (!options_.labels_make_series)
          label(name, kText, text(value));
        else if (name != "trace_id" && name != record::kLockOwnerLabel)
          label(plain_label_name(name), kText, text(value));
      }
    });
  }

  std::vector<uint64_t> locations_of(std::span<const Index> frames) {
    std::vector<uint64_t> locations;
    for_each_location(profile_, frames,
                      [&](const LocationFrames& together) { locations.push_back(1 + locations_(together)); });
    return locations;
  }

  void write_code() {
    Numbering<Index> modules;
    Numbering<std::pair<Index, Index>> functions;  // with their files
    uint64_t id = 0;
    for (const LocationFrames& frames : locations_.keys()) {
      pbf_writer location(out_, kLocation);
      location.add_uint64(kId, ++id);
      location.add_uint64(kMappingId, 1 + modules(profile_.function_of(frames.front()).module));
      for (auto index = frames.rbegin(); index != frames.rend(); ++index) {
        const Profile::Frame& frame = profile_.frames[*index];
        pbf_writer line(location, kLine);
        line.add_uint64(kFunctionId, 1 + functions({frame.function, frame.file}));
        line.add_int64(kLineNumber, frame.line);
      }
    }
    id = 0;
    for (const auto& [index, file] : functions.keys()) {
      // With a system name too, pprof would take the name for C++ and cut its parameters off.
      pbf_writer function(out_, kFunction);
      function.add_uint64(kId, ++id);
      function.add_int64(kName, text(profile_.functions[index].name));
      function.add_int64(kFile, text(profile_.files[file]));
    }
    id = 0;
    for (const Index module : modules.keys()) {
      pbf_writer mapping(out_, kMapping);
      mapping.add_uint64(kId, ++id);
      mapping.add_int64(kMappedFile, text(profile_.modules[module].name));
      for (const uint32_t flag : {kHasFunctions, kHasFiles, kHasLines, kHasInlineFrames})
        mapping.add_bool(flag, true);
    }
  }

  const Profile& profile_;
  const WriteOptions& options_;
  StackReader reader_;
  Numbering<std::string> texts_;
  Numbering<LocationFrames> locations_;
  std::string bytes_;
  pbf_writer out_{bytes_};
};

// Any message, by field: its numbers, packed or not, and its submessages or strings.
struct Message {
  Message(Bytes bytes, uint32_t packed_fields = 0) {
    for (pbf_reader in(bytes.data(), bytes.size()); in.next();) {
      const uint32_t tag = in.tag();
      if (tag >= numbers.size() || (in.wire_type() != protozero::pbf_wire_type::varint &&
                                    in.wire_type() != protozero::pbf_wire_type::length_delimited)) {
        in.skip();
      } else if (in.wire_type() == protozero::pbf_wire_type::varint) {
        numbers[tag].push_back(in.get_uint64());
      } else if (tag <= packed_fields) {
        for (const uint64_t number : in.get_packed_uint64()) numbers[tag].push_back(number);
      } else {
        const auto view = in.get_view();
        parts[tag].emplace_back(view.data(), view.size());
      }
    }
  }
  uint64_t number(uint32_t tag) const { return numbers[tag].empty() ? 0 : numbers[tag].back(); }

  std::array<std::vector<uint64_t>, 16> numbers;
  std::array<std::vector<Bytes>, 16> parts;
};

class PprofReader {
 public:
  PprofReader(Bytes bytes, Importer& importer)
      : bytes_(bytes), importer_(importer), position_(bytes.data()) {}

  void read() try {
    for (pbf_reader in(bytes_.data(), bytes_.size()); position_ = in.data().data(), in.next();) in.skip();
    top_ = Message(bytes_);
    position_ = bytes_.data();
    if (top_.parts[kSampleType].empty() || !text(0).empty()) throw Malformed("it has no sample types");
    choose_columns();
    read_code();
    for (const Bytes sample : top_.parts[kSample]) read_sample(at(sample, kValues));
  } catch (const std::exception& cause) {
    const bool ours = dynamic_cast<const Malformed*>(&cause) != nullptr;
    if (!ours && dynamic_cast<const protozero::exception*>(&cause) == nullptr) throw;
    throw Malformed("at byte " + std::to_string(position_ - bytes_.data()) + ", " +
                    (ours ? cause.what() : "a field is damaged or cut short"));
  }

 private:
  struct Column {
    Event event;
    size_t weight;
    std::optional<size_t> count;
    double scale;
    double leftover = 0.5;
  };

  Message at(Bytes part, uint32_t packed_fields = 0) {
    return position_ = part.data(), Message(part, packed_fields);
  }
  std::string text(uint64_t index) const {
    if (index >= top_.parts[kString].size()) throw Malformed("a string's index is out of range");
    return std::string(top_.parts[kString][index]);
  }
  template <class Table>
  static const auto& lookup(const Table& table, uint64_t id, const char* what) {
    if (!table.contains(id))
      throw Malformed(std::string(what) + " " + std::to_string(id) + " is not defined");
    return table.at(id);
  }

  void choose_columns() {
    const std::map<std::string, double> microseconds = {
        {"nanoseconds", 1e-3}, {"microseconds", 1}, {"milliseconds", 1e3}, {"seconds", 1e6}};
    std::vector<std::pair<std::string, std::string>> types;
    for (const Bytes part : top_.parts[kSampleType]) {
      const Message type = at(part);
      types.emplace_back(text(type.number(kType)), text(type.number(kUnit)));
    }
    const auto column = [&](std::string_view name) -> std::optional<size_t> {
      const auto found = std::ranges::find(types, name, &std::pair<std::string, std::string>::first);
      return found == types.end() ? std::nullopt : std::optional<size_t>(found - types.begin());
    };
    const auto add = [&](Event event, size_t weight, std::optional<size_t> count) {
      const auto scale = microseconds.find(types[weight].second);
      if (weighs_time(event) && scale == microseconds.end()) importer_.count_samples();
      columns_.push_back({event, weight, count, scale == microseconds.end() ? 1 : scale->second});
    };
    for (size_t event = 0; event < kEventCount; ++event) {
      if (const auto weight = column(kTypeNames[event].second))
        add(static_cast<Event>(event), *weight, column(kTypeNames[event].first));
    }
    if (!columns_.empty()) return;
    // As pprof does, the default type or else the last.
    const size_t weight = column(text(top_.number(kDefaultType))).value_or(types.size() - 1);
    add(types[weight].second == "bytes" ? Event::alloc : Event::cpu, weight, std::nullopt);
    importer_.notice("The figures are the profile's \"" + types[weight].first + "\".");
  }

  void read_code() {
    std::map<uint64_t, std::string> mappings{{0, ""}};
    std::unordered_map<uint64_t, Importer::Frame> functions;
    for (const Bytes part : top_.parts[kMapping]) {
      const Message mapping = at(part);
      mappings[mapping.number(kId)] = base_name(text(mapping.number(kMappedFile)));
    }
    for (const Bytes part : top_.parts[kFunction]) {
      const Message function = at(part);
      functions[function.number(kId)] = {
          text(function.number(function.number(kName) != 0 ? kName : kSystemName)), "",
          text(function.number(kFile))};
    }
    for (const Bytes part : top_.parts[kLocation]) {
      const Message location = at(part);
      const std::string& module = lookup(mappings, location.number(kMappingId), "mapping");
      std::vector<Importer::Frame> frames;
      for (auto entry = location.parts[kLine].rbegin(); entry != location.parts[kLine].rend(); ++entry) {
        const Message line = at(*entry);
        Importer::Frame& frame = frames.emplace_back(lookup(functions, line.number(kFunctionId), "function"));
        frame.module = module;
        frame.line = line.number(kLineNumber);
      }
      if (frames.empty()) frames.push_back({module.empty() ? "[unknown]" : "[" + module + "]", module});
      locations_[location.number(kId)] = importer_.location(frames);
    }
  }

  void read_sample(const Message& message) {
    const std::vector<uint64_t>& values = message.numbers[kValues];
    if (values.size() != top_.parts[kSampleType].size())
      throw Malformed("a sample has the wrong number of values");
    record::Sample sample;
    for (auto id = message.numbers[kLocationIds].rbegin(); id != message.numbers[kLocationIds].rend(); ++id)
      sample.stack = importer_.stack(sample.stack, lookup(locations_, *id, "location"));
    std::vector<record::Label> labels;
    record::Thread thread;
    for (const Bytes part : message.parts[kLabel]) {
      const Message label(part);
      const std::string key = text(label.number(kKey));
      if (key == kThreadId) thread.os_id = label.number(kNumber);
      if (key == kThreadName) thread.name = text(label.number(kText));
      if (key != kThreadName && label.number(kText) != 0) labels.push_back({key, text(label.number(kText))});
    }
    sample.thread = importer_.thread(thread.name, thread.os_id);
    sample.labels = importer_.labels(labels);
    for (Column& column : columns_) {
      if (static_cast<int64_t>(values[column.weight]) < 0)
        throw Malformed("a value is negative, as in a comparison; give its two profiles to `sonde diff`");
      const double weight =
          std::min(static_cast<double>(values[column.weight]) * column.scale + column.leftover, 1e18);
      sample.weight = static_cast<uint64_t>(weight);
      column.leftover = weight - static_cast<double>(sample.weight);
      sample.count = column.count ? values[*column.count] : 0;
      if (sample.weight != 0) importer_.add_sample(column.event, sample);
    }
  }

  Bytes bytes_;
  Importer& importer_;
  const char* position_;
  Message top_{Bytes("")};
  std::vector<Column> columns_;
  std::unordered_map<uint64_t, record::Id> locations_;
};

}  // namespace

std::string write_pprof(const Profile& profile, const WriteOptions& options) {
  return Writer(profile, options).write();
}

void read_pprof(Bytes bytes, Importer& importer) { PprofReader(bytes, importer).read(); }

}  // namespace sonde
