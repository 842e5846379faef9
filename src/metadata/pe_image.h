#pragma once

#include <vector>

#include "binary/byte_reader.h"

namespace sonde {

// A .NET assembly's PE container (ECMA-335 II.25), as a file or as the runtime mapped it. Throws Malformed.
class PeImage {
 public:
  enum class Layout : uint8_t { file, mapped };

  struct DebugInfo {
    std::string pdb_id;  // 20 bytes; empty when the assembly has no Portable PDB
    std::string pdb_path;
    Bytes embedded_pdb;  // "MPDB", the size, and raw deflate
  };

  PeImage(Bytes bytes, Layout layout);
  // An image in this process, whose headers say how large it is.
  static PeImage loaded_at(uintptr_t base, Layout layout);

  uintptr_t base() const { return reinterpret_cast<uintptr_t>(bytes_.data()); }
  bool contains(uintptr_t address) const { return address - base() < bytes_.size(); }

  // From `rva` to the end of its section.
  Bytes at(uint32_t rva) const;
  Bytes metadata() const;
  // The RUNTIME_FUNCTION table of ReadyToRun code.
  Bytes runtime_functions() const { return directory(3); }
  DebugInfo debug_info() const;

 private:
  struct Section {
    uint32_t virtual_size;
    uint32_t rva;
    uint32_t file_size;
    uint32_t file_offset;
  };

  Bytes directory(uint32_t index) const;

  Bytes bytes_;
  Layout layout_;
  Bytes directories_;
  std::vector<Section> sections_;
};

}  // namespace sonde
