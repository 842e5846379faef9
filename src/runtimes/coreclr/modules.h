#pragma once

#include <map>
#include <memory>
#include <mutex>

#include "code/definitions.h"
#include "metadata/metadata.h"
#include "metadata/pe_image.h"
#include "runtimes/coreclr/info.h"

namespace sonde::clr {

// The loaded assemblies. The runtime stops answering for one as it begins to unload, so what is needed of it
// is noted when it loads.
class Modules {
 public:
  struct Module {
    Info::Module facts;
    std::optional<PeImage> image;
    // Read when a sample first needs them.
    std::unique_ptr<ImageMetadata> metadata;
    record::Id id = 0;
    bool has_pdb = false;
  };

  explicit Modules(Info info) : info_(info) {}

  // On any thread.
  void add(ModuleId id);
  std::vector<ModuleId> ids();
  // Only while the writer is held off.
  void remove(ModuleId id);

  // On the writer thread. Throws Malformed for a module that the runtime will not describe.
  Module& get(ModuleId id, Definitions& definitions);
  void forget_ids();
  std::vector<const ImageMetadata*> all_metadata(Definitions& definitions);
  // The image that holds ReadyToRun code at `address`.
  const PeImage* image_at(uintptr_t address);
  // For code that is known to be ReadyToRun, and is in no module: a composite image.
  const PeImage* search_for_image(uintptr_t address);

 private:
  Module* find(ModuleId id);

  Info info_;
  std::mutex mutex_;
  std::map<ModuleId, Module> modules_;
  std::map<uintptr_t, PeImage> images_;
  int searches_failed_ = 0;
};

}  // namespace sonde::clr
