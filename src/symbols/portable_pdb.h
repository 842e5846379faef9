#pragma once

#include <optional>
#include <vector>

#include "metadata/tables.h"

namespace sonde {

// Source positions from a Portable PDB (docs/design/specs/PortablePdb-Metadata.md in dotnet/runtime).
// Throws Malformed.
class PortablePdb {
 public:
  struct SequencePoint {
    uint32_t il_offset;
    uint32_t document;
    uint32_t line;  // 0 for code that the compiler hides
  };

  explicit PortablePdb(std::string bytes) : bytes_(std::move(bytes)), tables_(bytes_) {}
  PortablePdb(const PortablePdb&) = delete;
  PortablePdb& operator=(const PortablePdb&) = delete;

  // The bytes of a PDB that is embedded in an assembly.
  static std::string inflate(Bytes embedded);

  Bytes id() const { return slice(tables_.pdb_stream(), 0, 20); }
  std::vector<SequencePoint> sequence_points(uint32_t method_token) const;
  // Hidden code goes with the statement before it, or else with the method's first.
  std::optional<SequencePoint> statement_at(uint32_t method_token, uint32_t il_offset) const;
  std::string document_path(uint32_t document) const;

 private:
  std::string bytes_;
  Tables tables_;
};

}  // namespace sonde
