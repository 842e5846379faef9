#include "symbols/portable_pdb.h"

#include <libdeflate.h>

#include <climits>
#include <memory>

namespace sonde {

std::string PortablePdb::inflate(Bytes embedded) {
  constexpr size_t kMaxRatio = 100;  // real ones are near 3
  ByteReader in(embedded);
  if (in.take(4) != "MPDB") throw Malformed("not an embedded PDB");
  const uint32_t size = in.u32();
  if (size > embedded.size() * kMaxRatio) throw Malformed("the PDB expands too far");
  std::string bytes(size, '\0');
  const std::unique_ptr<libdeflate_decompressor, void (*)(libdeflate_decompressor*)> inflater(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  if (libdeflate_deflate_decompress(inflater.get(), in.rest().data(), in.rest().size(), bytes.data(), size,
                                    nullptr) != LIBDEFLATE_SUCCESS) {
    throw Malformed("the PDB does not decompress");
  }
  return bytes;
}

std::vector<PortablePdb::SequencePoint> PortablePdb::sequence_points(uint32_t method_token) const {
  constexpr TableId kTable = TableId::method_debug_information;
  const uint32_t row = row_of(method_token);
  if (row > tables_.row_count(kTable) || tables_.cell(kTable, row, 1) == 0) return {};
  ByteReader in(tables_.blob(tables_.cell(kTable, row, 1)));
  read_compressed(in);  // the signature of the locals
  uint32_t document = tables_.cell(kTable, row, 0);
  if (document == 0) document = read_compressed(in);

  std::vector<SequencePoint> points;
  std::optional<uint32_t> line;
  for (uint32_t il_offset = 0; !in.done();) {
    const uint32_t il_delta = read_compressed(in);
    if (il_delta == 0 && !points.empty()) {
      document = read_compressed(in);
      continue;
    }
    il_offset += il_delta;
    const uint32_t lines = read_compressed(in);
    const uint32_t columns = read_compressed(in);
    const bool hidden = lines == 0 && columns == 0;
    if (!hidden) {
      line = line ? *line + read_compressed_signed(in) : read_compressed(in);
      read_compressed(in);  // the column
    }
    points.push_back({il_offset, document, hidden ? 0 : line.value_or(0)});
  }
  return points;
}

std::optional<PortablePdb::SequencePoint> PortablePdb::statement_at(uint32_t method_token,
                                                                    uint32_t il_offset) const {
  std::optional<SequencePoint> found;
  for (const SequencePoint& point : sequence_points(method_token)) {
    if (found && point.il_offset > il_offset) break;
    if (point.line != 0) found = point;
  }
  return found;
}

std::string PortablePdb::document_path(uint32_t document) const {
  ByteReader in(tables_.blob(tables_.cell(TableId::document, document, 0)));
  const auto separator = in.read<char>();
  std::string path;
  for (bool first = true; !in.done(); first = false) {
    if (!first && separator != '\0') path += separator;
    path += tables_.blob(read_compressed(in));
    if (path.size() > PATH_MAX) throw Malformed("a path is too long");
  }
  return path;
}

}  // namespace sonde
