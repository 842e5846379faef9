#include "metadata/tables.h"

#include <algorithm>
#include <bit>
#include <vector>

namespace sonde {
namespace {

// A column is an index into the table with that number (below 0x40), or one of these.
enum Column : uint8_t {
  kTypeDefOrRef = 0x40,
  kHasConstant,
  kHasAttribute,
  kHasMarshal,
  kHasSecurity,
  kMemberParent,
  kHasSemantics,
  kMethodDefOrRef,
  kForwarded,
  kImplementation,
  kAttributeType,
  kScope,
  kTypeOrMethodDef,
  kU16,
  kU32,
  kString,
  kGuid,
  kBlob,
};

using Lists = std::vector<std::vector<uint8_t>>;
constexpr uint8_t kNoTable = 0x3F;

// Both lists are never destroyed: the agent may still be naming methods while the process exits.
const Lists& coded_index_targets() {
  static const auto& targets = *new Lists{
      {0x02, 0x01, 0x1B},
      {0x04, 0x08, 0x17},
      {0x06, 0x04, 0x01, 0x02, 0x08, 0x09, 0x0A, 0x00, 0x0E, 0x17, 0x14,
       0x11, 0x1A, 0x1B, 0x20, 0x23, 0x26, 0x27, 0x28, 0x2A, 0x2C, 0x2B},
      {0x04, 0x08},
      {0x02, 0x06, 0x20},
      {0x02, 0x01, 0x1A, 0x06, 0x1B},
      {0x14, 0x17},
      {0x06, 0x0A},
      {0x04, 0x06},
      {0x26, 0x23, 0x27},
      {kNoTable, kNoTable, 0x06, 0x0A, kNoTable},
      {0x00, 0x1A, 0x23, 0x01},
      {0x02, 0x06},
  };
  return targets;
}

// Every table up to the last that Sonde reads, because each one's place depends on the sizes of those before.
const Lists& schema() {
  static const auto& tables = *new Lists{
      {kU16, kString, kGuid, kGuid, kGuid},                            // 00 Module
      {kScope, kString, kString},                                      // 01 TypeRef
      {kU32, kString, kString, kTypeDefOrRef, 0x04, 0x06},             // 02 TypeDef
      {0x04},                                                          // 03 FieldPtr
      {kU16, kString, kBlob},                                          // 04 Field
      {0x06},                                                          // 05 MethodPtr
      {kU32, kU16, kU16, kString, kBlob, 0x08},                        // 06 MethodDef
      {0x08},                                                          // 07 ParamPtr
      {kU16, kU16, kString},                                           // 08 Param
      {0x02, kTypeDefOrRef},                                           // 09 InterfaceImpl
      {kMemberParent, kString, kBlob},                                 // 0A MemberRef
      {kU16, kHasConstant, kBlob},                                     // 0B Constant
      {kHasAttribute, kAttributeType, kBlob},                          // 0C CustomAttribute
      {kHasMarshal, kBlob},                                            // 0D FieldMarshal
      {kU16, kHasSecurity, kBlob},                                     // 0E DeclSecurity
      {kU16, kU32, 0x02},                                              // 0F ClassLayout
      {kU32, 0x04},                                                    // 10 FieldLayout
      {kBlob},                                                         // 11 StandAloneSig
      {0x02, 0x14},                                                    // 12 EventMap
      {0x14},                                                          // 13 EventPtr
      {kU16, kString, kTypeDefOrRef},                                  // 14 Event
      {0x02, 0x17},                                                    // 15 PropertyMap
      {0x17},                                                          // 16 PropertyPtr
      {kU16, kString, kBlob},                                          // 17 Property
      {kU16, 0x06, kHasSemantics},                                     // 18 MethodSemantics
      {0x02, kMethodDefOrRef, kMethodDefOrRef},                        // 19 MethodImpl
      {kString},                                                       // 1A ModuleRef
      {kBlob},                                                         // 1B TypeSpec
      {kU16, kForwarded, kString, 0x1A},                               // 1C ImplMap
      {kU32, 0x04},                                                    // 1D FieldRVA
      {kU32, kU32},                                                    // 1E EncLog
      {kU32},                                                          // 1F EncMap
      {kU32, kU16, kU16, kU16, kU16, kU32, kBlob, kString, kString},   // 20 Assembly
      {kU32},                                                          // 21 AssemblyProcessor
      {kU32, kU32, kU32},                                              // 22 AssemblyOS
      {kU16, kU16, kU16, kU16, kU32, kBlob, kString, kString, kBlob},  // 23 AssemblyRef
      {kU32, 0x23},                                                    // 24 AssemblyRefProcessor
      {kU32, kU32, kU32, 0x23},                                        // 25 AssemblyRefOS
      {kU32, kString, kBlob},                                          // 26 File
      {kU32, kU32, kString, kString, kImplementation},                 // 27 ExportedType
      {kU32, kU32, kString, kImplementation},                          // 28 ManifestResource
      {0x02, 0x02},                                                    // 29 NestedClass
      {kU16, kU16, kTypeOrMethodDef, kString},                         // 2A GenericParam
      {kMethodDefOrRef, kBlob},                                        // 2B MethodSpec
      {0x2A, kTypeDefOrRef},                                           // 2C GenericParamConstraint
      {},                                                              // 2D
      {},                                                              // 2E
      {},                                                              // 2F
      {kBlob, kGuid, kBlob, kGuid},                                    // 30 Document
      {0x30, kBlob},                                                   // 31 MethodDebugInformation
  };
  return tables;
}

}  // namespace

uint32_t read_compressed(ByteReader& in) {
  const uint8_t first = in.u8();
  if (first < 0x80) return first;
  if (first < 0xC0) return (first & 0x3FU) << 8 | in.u8();
  uint32_t value = first & 0x1FU;
  for (const char byte : in.take(3)) value = value << 8 | static_cast<uint8_t>(byte);
  return value;
}

int32_t read_compressed_signed(ByteReader& in) {
  const size_t start = in.offset();
  const uint32_t rotated = read_compressed(in);
  const size_t size = in.offset() - start;
  const int32_t sign = size == 4 ? 1 << 28 : 1 << (size * 7 - 1);
  return static_cast<int32_t>(rotated >> 1) - ((rotated & 1) != 0 ? sign : 0);
}

Tables::Tables(Bytes metadata) {
  if (!metadata.starts_with("BSJB")) throw Malformed("no metadata signature");
  ByteReader in(metadata, 12);
  in.skip(uint64_t{in.u32()} + 2);
  Bytes tables;
  for (int count = in.u16(); count > 0; --count) {
    const uint32_t offset = in.u32();
    const Bytes stream = slice(metadata, offset, in.u32());
    const std::string_view name = in.c_string();
    in.skip(3 - name.size() % 4);
    if (name == "#~") tables = stream;
    if (name == "#Strings") strings_ = stream;
    if (name == "#Blob") blobs_ = stream;
    if (name == "#Pdb") pdb_ = stream;
  }
  lay_out(tables);
}

uint8_t Tables::width_of(uint8_t column, uint8_t heap_sizes) const {
  if (column >= kString) return (heap_sizes >> (column - kString) & 1) != 0 ? 4 : 2;
  if (column >= kU16) return column == kU16 ? 2 : 4;
  if (column < kTypeDefOrRef) return layouts_[column].row_count < 0x10000 ? 2 : 4;
  const auto& targets = coded_index_targets()[column - kTypeDefOrRef];
  const uint32_t limit = 0x10000U >> std::bit_width(targets.size() - 1);
  return std::ranges::all_of(targets, [&](uint8_t table) { return layouts_[table].row_count < limit; }) ? 2
                                                                                                        : 4;
}

void Tables::lay_out(Bytes stream) {
  constexpr uint8_t kExtraData = 0x40;
  const auto heap_sizes = read_at<uint8_t>(stream, 6);
  const auto present = read_at<uint64_t>(stream, 8);
  ByteReader in(stream, 24);
  for (size_t table = 0; table < layouts_.size(); ++table) {
    if ((present >> table & 1) != 0) layouts_[table].row_count = in.u32();
  }
  if ((heap_sizes & kExtraData) != 0) in.skip(4);
  for (size_t table = 0; table < schema().size(); ++table) {
    Layout& layout = layouts_[table];
    size_t column = 0;
    for (const uint8_t kind : schema()[table]) {
      layout.offsets[++column] = layout.row_size += width_of(kind, heap_sizes);
    }
    layout.rows = in.take(uint64_t{layout.row_count} * layout.row_size);
  }
}

uint32_t Tables::cell(TableId table, uint32_t row, size_t column) const {
  const Layout& layout = layouts_[static_cast<size_t>(table)];
  ByteReader in(layout.rows, uint64_t{row - 1} * layout.row_size + layout.offsets[column]);
  return layout.offsets[column + 1] - layout.offsets[column] == 2 ? in.u16() : in.u32();
}

uint32_t Tables::lower_bound(TableId table, size_t column, uint32_t value) const {
  uint32_t low = 1;
  for (uint32_t high = row_count(table) + 1; low < high;) {
    const uint32_t middle = low + (high - low) / 2;
    if (cell(table, middle, column) < value) {
      low = middle + 1;
    } else {
      high = middle;
    }
  }
  return low;
}

Bytes Tables::blob(uint32_t index) const {
  ByteReader in(blobs_, index);
  return in.take(read_compressed(in));
}

}  // namespace sonde
