#include "recording/file.h"

#include <zstd.h>

#include <map>
#include <utility>

#include "recording/codec.h"

namespace sonde::record {
namespace {

// Real chunks shrink 2 to 6 times. The bound keeps a reader's memory in proportion to the file.
constexpr size_t kMaxCompressionRatio = 32;
// While the program runs, speed matters more than the last tenth.
constexpr int kLiveLevel = 3;
constexpr int kCompactLevel = 9;

Bytes expand(const Chunk& chunk, std::string& buffer) {
  if (chunk.plain_size == 0) return chunk.payload;
  if (chunk.plain_size > chunk.payload.size() * kMaxCompressionRatio)
    throw Malformed("a chunk expands too far");
  buffer.resize(chunk.plain_size);
  if (ZSTD_decompress(buffer.data(), buffer.size(), chunk.payload.data(), chunk.payload.size()) !=
      buffer.size()) {
    throw Malformed("a chunk does not decompress");
  }
  return buffer;
}

// False if it had to give up part of the way.
bool deliver(const Chunk& chunk, std::string& buffer, const RecordSink& sink) try {
  for (ByteReader records(expand(chunk, buffer)); !records.done();) {
    if (const auto record = decode(records)) sink(chunk.stream, *record);
  }
  return true;
} catch (const Malformed&) {
  return false;
}

std::optional<Chunk> intact_chunk(ByteReader& in) try { return read_chunk(in); } catch (const Malformed&) {
  return std::nullopt;
}

void append_compressed(uint32_t stream, Bytes records, int level, std::string& out) {
  std::string packed(records.size(), '\0');
  const size_t size = ZSTD_compress(packed.data(), packed.size(), records.data(), records.size(), level);
  if (ZSTD_isError(size) != 0 || records.size() > size * kMaxCompressionRatio) {
    append_chunk({stream, 0, records}, out);
  } else {
    append_chunk({stream, static_cast<uint32_t>(records.size()), Bytes(packed.data(), size)}, out);
  }
}

}  // namespace

void append_stored_chunk(uint32_t stream, Bytes records, std::string& out) {
  append_compressed(stream, records, kLiveLevel, out);
}

std::optional<std::string> compacted(Bytes recording) try {
  constexpr size_t kChunkSize = 4 << 20;
  std::string file(slice(recording, 0, kFileHeaderSize));
  std::map<uint32_t, std::string> streams;
  std::string buffer;
  ByteReader in(recording, kFileHeaderSize);
  while (const auto chunk = read_chunk(in)) {
    std::string& records = streams[chunk->stream] += expand(*chunk, buffer);
    if (records.size() > kChunkSize)
      append_compressed(chunk->stream, std::exchange(records, {}), kCompactLevel, file);
  }
  for (const auto& [stream, records] : streams) append_compressed(stream, records, kCompactLevel, file);
  return in.done() && file.size() < recording.size() ? std::optional(std::move(file)) : std::nullopt;
} catch (const Malformed&) {
  return std::nullopt;
}

size_t read_stored_chunks(Bytes chunks, const RecordSink& sink) {
  size_t unreadable = 0;
  std::string buffer;
  // A damaged chunk may be one with bytes missing, so the next is looked for inside it. Nested false headers
  // would make that quadratic; past this budget a damaged chunk is stepped over.
  auto search_budget = static_cast<int64_t>(4 * chunks.size());
  while (!chunks.empty()) {
    ByteReader in(chunks);
    const auto chunk = intact_chunk(in);
    size_t step = in.offset();
    if (!chunk) {
      search_budget -= static_cast<int64_t>(step);
      step = std::min(chunks.find(kChunkMarker, search_budget < 0 && step != 0 ? step : 1), chunks.size());
    }
    if (!chunk || !deliver(*chunk, buffer, sink)) unreadable += step;
    chunks.remove_prefix(step);
  }
  return unreadable;
}

}  // namespace sonde::record
