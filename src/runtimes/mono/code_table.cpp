#include "runtimes/mono/code_table.h"

#include <fcntl.h>

namespace sonde::mono {

std::shared_ptr<const CodeTable::Assembly> CodeTable::assembly_of(Image* image) {
  std::unique_lock lock(mutex_);
  if (const auto found = assemblies_.find(image); found != assemblies_.end()) return found->second;
  lock.unlock();
  const auto text = [](const char* given) { return given != nullptr ? given : ""; };
  Assembly assembly{text(api.image_get_name(image)), text(api.image_get_filename(image))};
  // Mapped now, so that a later deployment over the file changes nothing.
  if (assembly.path.starts_with('/'))
    assembly.file = MappedFile(Descriptor(open(assembly.path.c_str(), O_RDONLY | O_CLOEXEC)));
  const std::string pdb = assembly.path.substr(0, assembly.path.rfind('.')) + ".pdb";
  assembly.has_symbols =
      access((assembly.path + ".mdb").c_str(), R_OK) == 0 || access(pdb.c_str(), R_OK) == 0;
  lock.lock();
  return assemblies_.emplace(image, std::make_shared<Assembly>(std::move(assembly))).first->second;
}

void CodeTable::add_method(Method* method, JitInfo* info) {
  Class* type = api.method_get_class(method);
  Code code{.start = reinterpret_cast<uintptr_t>(api.jit_info_get_code_start(info)),
            .size = static_cast<uint32_t>(api.jit_info_get_code_size(info)),
            .token = api.method_get_token(method),
            .assembly = assembly_of(api.class_get_image(type))};
  std::string text = api.take(api.method_full_name(method, 0));
  const bool wrapper = text.starts_with('(');
  if (wrapper) code.token = api.class_get_type_token(type);
  if (wrapper || text.find('<') != std::string::npos || code.assembly->file.bytes().empty())
    code.text = std::move(text);
  if (!wrapper && code.assembly->has_symbols) code.method = method, code.domain = api.domain_get();
  add(std::move(code));
}

void CodeTable::add(Code&& code) {
  const std::lock_guard lock(mutex_);
  code_.try_emplace(code.start, std::move(code));
}

void CodeTable::add_chunk(uintptr_t start, size_t size) {
  const std::lock_guard lock(mutex_);
  chunks_[start] = size;
}

std::vector<uintptr_t> CodeTable::in_chunk(uintptr_t chunk) {
  const std::lock_guard lock(mutex_);
  std::vector<uintptr_t> starts;
  for (auto code = code_.lower_bound(chunk); code != code_.end() && code->first - chunk < chunks_[chunk];
       ++code)
    starts.push_back(code->first);
  return starts;
}

void CodeTable::remove_chunk(uintptr_t chunk) {
  const std::lock_guard lock(mutex_);
  code_.erase(code_.lower_bound(chunk), code_.lower_bound(chunk + chunks_[chunk]));
  chunks_.erase(chunk);
}

void CodeTable::remove_domain(Domain* domain) {
  const std::lock_guard lock(mutex_);
  for (auto& [start, code] : code_) {
    if (code.domain == domain) code.method = nullptr, code.domain = nullptr;
  }
}

void CodeTable::remove_image(Image* image) {
  const std::lock_guard lock(mutex_);
  assemblies_.erase(image);
}

std::optional<CodeTable::Code> CodeTable::at(uintptr_t address) {
  const std::lock_guard lock(mutex_);
  auto code = code_.upper_bound(address);
  if (code == code_.begin() || address - (--code)->first >= code->second.size) return std::nullopt;
  return code->second;
}

}  // namespace sonde::mono
