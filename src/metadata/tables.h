#pragma once

#include <array>

#include "binary/byte_reader.h"

namespace sonde {

enum class TableId : uint8_t {
  type_ref = 0x01,
  type_def = 0x02,
  field = 0x04,
  method_def = 0x06,
  member_ref = 0x0A,
  custom_attribute = 0x0C,
  assembly = 0x20,
  nested_class = 0x29,
  generic_param = 0x2A,
  method_spec = 0x2B,
  document = 0x30,
  method_debug_information = 0x31,
};

constexpr uint32_t make_token(TableId table, uint32_t row) {
  return static_cast<uint32_t>(table) << 24 | row;
}
constexpr TableId table_of(uint32_t token) { return static_cast<TableId>(token >> 24); }
constexpr uint32_t row_of(uint32_t token) { return token & 0xFFFFFF; }

// The integers of signatures and blobs (ECMA-335 II.23.2).
uint32_t read_compressed(ByteReader& in);
int32_t read_compressed_signed(ByteReader& in);

// The tables and heaps of an assembly or a Portable PDB (ECMA-335 II.24), read in place. Rows count from 1.
// Throws Malformed.
class Tables {
 public:
  explicit Tables(Bytes metadata);

  uint32_t row_count(TableId table) const { return layouts_[static_cast<size_t>(table)].row_count; }
  uint32_t cell(TableId table, uint32_t row, size_t column) const;
  // In a table sorted by `column`, the first row where it is at least `value`; past the end if there is none.
  uint32_t lower_bound(TableId table, size_t column, uint32_t value) const;

  std::string_view string(uint32_t index) const { return ByteReader(strings_, index).c_string(); }
  Bytes blob(uint32_t index) const;
  Bytes pdb_stream() const { return pdb_; }

 private:
  struct Layout {
    uint32_t row_count = 0;
    uint8_t row_size = 0;
    std::array<uint8_t, 10> offsets{};  // of each column, and of the row's end
    Bytes rows;
  };

  void lay_out(Bytes stream);
  uint8_t width_of(uint8_t column, uint8_t heap_sizes) const;

  Bytes strings_;
  Bytes blobs_;
  Bytes pdb_;
  std::array<Layout, 64> layouts_;
};

}  // namespace sonde
