#pragma once

#include <elf.h>

#include "binary/byte_reader.h"

namespace sonde {

// The GNU build id in a PT_NOTE segment, or nothing.
inline Bytes find_build_id(Bytes notes) {
  const auto padded = [](uint64_t size) { return (size + 3) & ~uint64_t{3}; };
  for (ByteReader in(notes); in.rest().size() >= sizeof(Elf64_Nhdr);) {
    const auto note = in.read<Elf64_Nhdr>();
    if (padded(note.n_namesz) + padded(note.n_descsz) > in.rest().size()) break;
    const Bytes name = in.take(padded(note.n_namesz));
    const Bytes content = in.take(padded(note.n_descsz));
    if (note.n_type == NT_GNU_BUILD_ID && name == Bytes("GNU\0", 4)) return content.substr(0, note.n_descsz);
  }
  return {};
}

}  // namespace sonde
