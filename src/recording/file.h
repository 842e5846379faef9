#pragma once

// Recordings as they are stored: chunks compressed with zstd.

#include <functional>

#include "recording/chunks.h"
#include "recording/records.h"

namespace sonde::record {

// Compresses encoded records and appends them as one chunk.
void append_stored_chunk(uint32_t stream, Bytes records, std::string& out);

// The same recording in few, large chunks. Nothing if any of it is damaged.
std::optional<std::string> compacted(Bytes recording);

using RecordSink = std::function<void(uint32_t stream, const Record& record)>;

// Delivers the records of every intact chunk after the file header. Returns how many bytes were not in one.
// The sink may throw Malformed, which gives up the rest of that chunk.
size_t read_stored_chunks(Bytes chunks, const RecordSink& sink);

}  // namespace sonde::record
