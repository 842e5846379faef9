#pragma once

// The framing of a .sonde file and of the agent's stream: a header, then checksummed chunks of records.

#include <optional>
#include <string>

#include "binary/byte_reader.h"

namespace sonde::record {

constexpr uint32_t kVersion = 1;
constexpr size_t kFileHeaderSize = 12;
constexpr Bytes kChunkMarker = "\xC5SNC";
constexpr size_t kMaxChunkSize = 32 << 20;

std::string file_header();

// Nothing when `bytes` does not start as a recording does.
std::optional<uint32_t> file_version(Bytes bytes);

struct Chunk {
  uint32_t stream = 0;
  uint32_t plain_size = 0;  // 0 unless `payload` is compressed
  Bytes payload;
};

void append_chunk(const Chunk& chunk, std::string& out);

// Reads the next chunk, or nothing when only a part of it is there. Throws Malformed when it is damaged.
std::optional<Chunk> read_chunk(ByteReader& in);

}  // namespace sonde::record
