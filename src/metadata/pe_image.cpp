#include "metadata/pe_image.h"

#include <algorithm>

namespace sonde {

PeImage::PeImage(Bytes bytes, Layout layout) : bytes_(bytes), layout_(layout) {
  if (!bytes.starts_with("MZ")) throw Malformed("not a PE file");
  ByteReader in(bytes, read_at<uint32_t>(bytes, 0x3C));
  if (in.take(4) != Bytes("PE\0\0", 4)) throw Malformed("not a PE file");
  const Bytes header = in.take(20);
  const Bytes optional = in.take(read_at<uint16_t>(header, 16));
  const bool wide = read_at<uint16_t>(optional, 0) == 0x20B;
  directories_ = ByteReader(optional, wide ? 112 : 96).rest();
  for (int count = read_at<uint16_t>(header, 2); count > 0; --count) {
    sections_.push_back(read_at<Section>(in.take(40), 8));
  }
}

PeImage PeImage::loaded_at(uintptr_t base, Layout layout) {
  constexpr size_t kHeadersSize = 1024;  // no assembly is smaller
  PeImage image(bytes_at(base, kHeadersSize), layout);
  uint64_t size = kHeadersSize;
  for (const Section& section : image.sections_) {
    size = std::max(size, layout == Layout::mapped ? uint64_t{section.rva} + section.virtual_size
                                                   : uint64_t{section.file_offset} + section.file_size);
  }
  image.bytes_ = bytes_at(base, size);
  return image;
}

Bytes PeImage::at(uint32_t rva) const {
  for (const Section& section : sections_) {
    const uint32_t size = std::min(section.virtual_size, section.file_size);
    if (rva < section.rva || rva - section.rva >= size) continue;
    return slice(bytes_, layout_ == Layout::mapped ? section.rva : section.file_offset, size)
        .substr(rva - section.rva);
  }
  throw Malformed("an address is in no section");
}

Bytes PeImage::directory(uint32_t index) const {
  ByteReader entry(directories_, uint64_t{index} * 8);
  const uint32_t rva = entry.u32();
  return rva == 0 ? Bytes() : slice(at(rva), 0, entry.u32());
}

Bytes PeImage::metadata() const {
  ByteReader cli_header(directory(14), 8);
  const uint32_t rva = cli_header.u32();
  return slice(at(rva), 0, cli_header.u32());
}

// See docs/design/specs/PE-COFF.md in dotnet/runtime.
PeImage::DebugInfo PeImage::debug_info() const {
  struct Entry {
    uint32_t characteristics, stamp;
    uint16_t major, minor;
    uint32_t type, size, rva, file_offset;
  };
  constexpr uint32_t kCodeView = 2;
  constexpr uint32_t kEmbeddedPdb = 17;
  constexpr uint16_t kPortable = 0x504D;
  DebugInfo info;
  for (ByteReader in(directory(6)); in.rest().size() >= sizeof(Entry);) {
    const auto entry = in.read<Entry>();
    if (entry.type == kEmbeddedPdb) info.embedded_pdb = slice(at(entry.rva), 0, entry.size);
    if (entry.type != kCodeView || entry.minor != kPortable) continue;
    ByteReader code_view(slice(at(entry.rva), 0, entry.size), 4);
    info.pdb_id = code_view.take(16);
    append_raw(info.pdb_id, entry.stamp);
    code_view.skip(4);
    info.pdb_path = code_view.c_string();
  }
  return info;
}

}  // namespace sonde
