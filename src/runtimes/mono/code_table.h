#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "binary/files.h"
#include "runtimes/mono/api.h"

namespace sonde::mono {

// All the code that Mono has compiled or loaded. It is kept from the start, with or without a session, and
// has what a name needs, because the writer cannot ask Mono.
class CodeTable {
 public:
  struct Assembly {
    std::string name;
    std::string path;
    MappedFile file;  // empty for one that was emitted, or loaded from bytes
    bool has_symbols = false;
  };
  struct Code {
    uintptr_t start = 0;
    uint32_t size = 0;
    uint32_t token = 0;  // for a wrapper, its type's
    // Null for a stub.
    std::shared_ptr<const Assembly> assembly;
    // Mono's name for it, where the token does not say it all.
    std::string text;
    // Null unless it may have source lines.
    Method* method = nullptr;
    Domain* domain = nullptr;
  };

  // On the thread that Mono tells.
  void add_method(Method* method, JitInfo* info);
  void add(Code&& code);
  void add_chunk(uintptr_t start, size_t size);
  // The starts of the code in a chunk.
  std::vector<uintptr_t> in_chunk(uintptr_t chunk);
  void remove_chunk(uintptr_t chunk);
  // Its code stays until its chunks go, since some of what it compiled belongs to the root domain.
  void remove_domain(Domain* domain);
  void remove_image(Image* image);

  std::optional<Code> at(uintptr_t address);

 private:
  std::shared_ptr<const Assembly> assembly_of(Image* image);

  std::mutex mutex_;  // never held during a call to Mono
  std::map<uintptr_t, Code> code_;
  std::map<uintptr_t, size_t> chunks_;
  std::map<Image*, std::shared_ptr<const Assembly>> assemblies_;
};

}  // namespace sonde::mono
