#include "recording/chunks.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace sonde::record {
namespace {

constexpr Bytes kMagic = "\x89SONDE\r\n";

struct Header {
  uint32_t marker;
  uint32_t stream;
  uint32_t size;
  uint32_t plain_size;
  uint32_t payload_checksum;
  uint32_t header_checksum;  // lets a search for the next chunk reject a false marker without reading on

  uint32_t checksum() const { return XXH32(this, offsetof(Header, header_checksum), 0); }
};

uint32_t checksum(Bytes payload) { return XXH32(payload.data(), payload.size(), 0); }

}  // namespace

std::string file_header() {
  std::string header(kMagic);
  append_raw(header, kVersion);
  return header;
}

std::optional<uint32_t> file_version(Bytes bytes) {
  if (bytes.size() < kFileHeaderSize || !bytes.starts_with(kMagic)) return std::nullopt;
  return read_at<uint32_t>(bytes, kMagic.size());
}

void append_chunk(const Chunk& chunk, std::string& out) {
  Header header{.marker = read_at<uint32_t>(kChunkMarker, 0),
                .stream = chunk.stream,
                .size = static_cast<uint32_t>(chunk.payload.size()),
                .plain_size = chunk.plain_size,
                .payload_checksum = checksum(chunk.payload),
                .header_checksum = 0};
  header.header_checksum = header.checksum();
  append_raw(out, header);
  out += chunk.payload;
}

std::optional<Chunk> read_chunk(ByteReader& in) {
  if (in.rest().size() < sizeof(Header)) return std::nullopt;
  const auto header = read_at<Header>(in.rest(), 0);
  if (!in.rest().starts_with(kChunkMarker) || header.header_checksum != header.checksum()) {
    throw Malformed("a chunk header is damaged");
  }
  if (header.size > kMaxChunkSize || header.plain_size > kMaxChunkSize)
    throw Malformed("a chunk is too large");
  if (in.rest().size() - sizeof(Header) < header.size) return std::nullopt;
  in.skip(sizeof(Header));
  const Bytes payload = in.take(header.size);
  if (checksum(payload) != header.payload_checksum) throw Malformed("a chunk is damaged");
  return Chunk{header.stream, header.plain_size, payload};
}

}  // namespace sonde::record
