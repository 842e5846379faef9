#include "runtimes/coreclr/info.h"

#include "sampling/unwinder.h"

namespace sonde::clr {
namespace {

// For the calls that take (capacity, &count, items).
template <class Item, class Call>
std::optional<std::vector<Item>> fetch_list(Call call) {
  uint32_t count = 0;
  if (!succeeded(call(uint32_t{0}, &count, static_cast<Item*>(nullptr)))) return std::nullopt;
  std::vector<Item> items(count);
  if (count != 0 && !succeeded(call(count, &count, items.data()))) return std::nullopt;
  items.resize(std::min<size_t>(count, items.size()));
  return items;
}

}  // namespace

Info::Version Info::version() const {
  uint16_t major = 0;
  uint16_t minor = 0;
  uint16_t patch = 0;
  info_.call(67, nullptr, nullptr, &major, &minor, &patch, nullptr, 0U, nullptr, nullptr);
  return {major, std::to_string(major) + "." + std::to_string(minor) + "." + std::to_string(patch)};
}

uint32_t Info::os_thread(ThreadId thread) const {
  uint32_t id = 0;
  info_.call(12, thread, &id);
  return id;
}

std::vector<uintptr_t> Info::enumerate(size_t slot) const {
  std::vector<uintptr_t> ids;
  const Object enumerator(reinterpret_cast<void*>(fetch(slot)));
  if (!enumerator) return ids;
  for (uintptr_t id = 0; enumerator.call(7, 1U, &id, nullptr) == kOk;) ids.push_back(id);
  enumerator.release();
  return ids;
}

std::string Info::domain_name(ModuleId module) const {
  const uintptr_t assembly = fetch(20, module, nullptr, 0U, nullptr, nullptr);
  uintptr_t domain = 0;
  if (assembly != 0) info_.call(26, assembly, 0U, nullptr, nullptr, &domain, nullptr);
  Text name;
  if (domain != 0) info_.call(25, domain, Text::kCapacity, &name.length, name.data, nullptr);
  return name.utf8();
}

bool Info::walk(ThreadId thread, std::vector<uint64_t>& frames) const {
  // The frames have room for their limit, so nothing is allocated or thrown in here.
  const auto add = [](FunctionId function, uintptr_t address, uintptr_t, uint32_t, void*,
                      std::vector<uint64_t>* out) -> Result {
    if (out->size() == sampling::kMaxFrames) return kNoInterface;
    if (function != 0) out->push_back(address - 1);
    return kOk;
  };
  frames.clear();
  frames.reserve(sampling::kMaxFrames);
  return succeeded(info_.call(36, thread, +add, 0U, &frames, nullptr, 0U));
}

uint64_t Info::start_events(const std::vector<Provider>& providers) const {
  return fetch(101, static_cast<uint32_t>(providers.size()), providers.data(), 0U);
}

std::u16string Info::provider_name(uintptr_t provider) const {
  Text name;
  return succeeded(info_.call(105, provider, Text::kCapacity, &name.length, name.data)) ? name.data : u"";
}

std::optional<Info::Module> Info::module(ModuleId module) const {
  Module facts;
  Text path;
  if (!succeeded(info_.call(70, module, &facts.base, Text::kCapacity, &path.length, path.data, nullptr,
                            &facts.flags))) {
    return std::nullopt;
  }
  facts.path = path.utf8();
  return facts;
}

Object Info::metadata_import(ModuleId module) const {
  void* import = nullptr;
  return Object(succeeded(info_.call(21, module, 0U, &kMetaDataImport, &import)) ? import : nullptr);
}

FunctionId Info::function_at(uintptr_t address) const {
  FunctionId function = 0;
  return succeeded(info_.call(88, address, &function, nullptr)) ? function : 0;
}

std::vector<uintptr_t> Info::code_starts(FunctionId function, uintptr_t address) const {
  uintptr_t rejit = 0;  // not 0 in a method that another profiler has rewritten
  info_.call(88, address, &function, &rejit);
  return fetch_list<uintptr_t>([&](auto... list) { return info_.call(90, function, rejit, list...); })
      .value_or(std::vector<uintptr_t>());
}

std::vector<Info::IlRange> Info::il_map(uintptr_t code_start) const {
  return fetch_list<IlRange>([&](auto... list) { return info_.call(91, code_start, list...); })
      .value_or(std::vector<IlRange>());
}

std::optional<std::string> Info::dynamic_name(FunctionId function) const {
  uint32_t dynamic = 0;
  if (!succeeded(info_.call(87, function, &dynamic)) || dynamic == 0) return std::nullopt;
  Text name;
  info_.call(89, function, nullptr, nullptr, nullptr, Text::kCapacity, &name.length, name.data);
  return name.utf8();
}

std::optional<Info::Definition> Info::function(FunctionId function) const {
  // Asked for no arguments, this call reports that there are none.
  constexpr uint32_t kMaxArguments = 32;
  Definition method;
  method.generic_arguments.resize(kMaxArguments);
  uint32_t count = 0;
  if (!succeeded(info_.call(38, function, uintptr_t{0}, &method.declaring_class, &method.module,
                            &method.token, kMaxArguments, &count, method.generic_arguments.data()))) {
    return std::nullopt;
  }
  method.generic_arguments.resize(std::min(count, kMaxArguments));
  return method;
}

std::optional<Info::Definition> Info::type(ClassId type) const {
  Definition definition;
  auto arguments = fetch_list<ClassId>([&](auto... list) {
    return info_.call(41, type, &definition.module, &definition.token, nullptr, list...);
  });
  if (!arguments) return std::nullopt;
  definition.generic_arguments = std::move(*arguments);
  return definition;
}

std::optional<Info::Array> Info::array(ClassId type) const {
  Array array;
  uint32_t element_type = 0;
  if (info_.call(11, type, &element_type, &array.element, &array.rank) != kOk) return std::nullopt;
  return array;
}

}  // namespace sonde::clr
