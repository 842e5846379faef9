#include "formats/importer.h"

#include <fmt/core.h>

namespace sonde {

Importer::Importer(ProfileBuilder& builder, const std::string& name, uint64_t size) : builder_(builder) {
  builder.begin_file(size);
  builder.profile().imported = true;
  builder.add(0, record::Process{.name = name});
}

template <class Define>
record::Id Importer::intern(char kind, const std::string& key, Define define) {
  const auto [entry, added] = ids_.try_emplace(kind + key, ids_.size() + 1);
  const record::Id id = entry->second;
  if (added) builder_.add(0, define(id));
  return id;
}

record::Id Importer::location(const std::vector<Frame>& frames) {
  record::Location location{.tier = frames.front().tier};
  std::string key(1, static_cast<char>(location.tier));
  for (const Frame& frame : frames) {
    const record::Id module = frame.module.empty() ? 0 : intern('m', frame.module, [&](record::Id id) {
      return record::Module{id, frame.tier == Tier::none ? frame.kind : ModuleKind::managed, frame.module};
    });
    const record::Id file = frame.file.empty() ? 0 : intern('s', frame.file, [&](record::Id id) {
      return record::SourceFile{id, frame.file};
    });
    record::Function named{.module = module, .name = frame.name};
    if (frame.begins_there) named.file = file, named.line = frame.line;
    const record::Id function =
        intern('f', fmt::format("{} {} {} {}", module, named.file, named.line, frame.name),
               [&](record::Id id) { return named.id = id, named; });
    append_raw(key, location.frames.emplace_back(record::Frame{function, 0, file, frame.line}));
  }
  return intern('l', key, [&](record::Id id) { return location.id = id, location; });
}

record::Id Importer::stack(record::Id caller, record::Id location) {
  const auto [entry, added] = stacks_.try_emplace(uint64_t{caller} << 32 | location, stacks_.size() + 1);
  if (added)
    builder_.add(0, record::Stacks{entry->second, {{caller == 0 ? 0 : entry->second - caller, location}}});
  return entry->second;
}

record::Id Importer::thread(const std::string& name, uint32_t os_id) {
  return intern('t', std::to_string(os_id) + " " + name, [&](record::Id id) {
    return record::Thread{id, os_id, name};
  });
}

record::Id Importer::labels(std::vector<record::Label> labels) {
  std::erase_if(labels, [](const record::Label& label) { return label.key.empty(); });
  std::string key;
  for (const record::Label& label : labels) key += label.key + '\0' + label.value + '\0';
  return labels.empty() ? 0 : intern('k', key, [&](record::Id id) { return record::LabelSet{id, labels}; });
}

void Importer::add_sample(Event event, record::Sample sample) {
  if (sample.stack == 0) sample.stack = stack(0, location({{"[unknown]"}}));
  builder_.add(0, record::Samples{event, 0, {sample}});
}

}  // namespace sonde
