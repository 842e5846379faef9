#pragma once

#include "binary/number_map.h"
#include "metadata/method_names.h"
#include "runtimes/coreclr/modules.h"

namespace sonde::clr {

// Names each method once. On the writer thread, or while it is held off.
class FunctionNames {
 public:
  struct Named {
    record::Id id = 0;
    bool has_pdb = false;
    bool dynamic = false;
    bool raises_events = false;
  };

  FunctionNames(Info info, Modules& modules, Definitions& definitions)
      : info_(info), modules_(modules), definitions_(definitions) {}

  Named get(FunctionId function);
  // "System.Collections.Generic.List<string>", or "byte[]".
  std::string type_name(ClassId type, Qualify qualify = Qualify::yes);
  // Finds in the caller's IL the call from which `inlinees[index]` was inlined. Nothing if that is ambiguous.
  std::optional<uint32_t> call_offset(FunctionId caller, const std::vector<FunctionId>& inlinees,
                                      size_t index);
  void forget(FunctionId function) { named_.erase(function); }
  void forget_all() { named_.clear(); }

 private:
  Named name(FunctionId function);
  std::string member_name(FunctionId function);
  Names argument_names(const std::vector<ClassId>& types, int depth);
  std::string argument_name(ClassId type, int depth, Qualify qualify = Qualify::no);
  template <class Use>
  auto with_metadata(const Info::Definition& definition, Use use);

  Info info_;
  Modules& modules_;
  Definitions& definitions_;
  NumberMap<Named> named_;
};

}  // namespace sonde::clr
