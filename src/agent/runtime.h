#pragma once

#include <string>

#include "code/code_source.h"

namespace sonde {

// What a session needs from the runtime that it profiles. One object serves one session.
class Runtime : public CodeSource {
 public:
  struct Facts {
    std::string name;  // with its version
    bool inlining_known = false;
    int greeting_signal =
        0;  // see sampling::handle_greeting; 0 when the sampling signal is safe from the start
  };

  virtual Facts facts() const = 0;
  virtual ModuleKind classify_library(const std::string& name) const = 0;

  // On the writer thread, before the first look-up and after the last.
  virtual void begin(Definitions& definitions) = 0;
  virtual void end() noexcept = 0;
};

}  // namespace sonde
