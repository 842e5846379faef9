#include "formats/gzip.h"

#include <libdeflate.h>

#include <memory>

namespace sonde {

std::string gzip(Bytes bytes) {
  constexpr int kLevel = 5;
  const std::unique_ptr<libdeflate_compressor, decltype(&libdeflate_free_compressor)> packer(
      libdeflate_alloc_compressor(kLevel), libdeflate_free_compressor);
  std::string packed(libdeflate_gzip_compress_bound(packer.get(), bytes.size()), '\0');
  packed.resize(
      libdeflate_gzip_compress(packer.get(), bytes.data(), bytes.size(), packed.data(), packed.size()));
  return packed;
}

std::string gunzip(Bytes packed, size_t limit) {
  constexpr size_t kMaxRatio = 1032;  // of deflate
  const size_t size = read_at<uint32_t>(packed, packed.size() - 4);
  const bool plausible = size <= packed.size() * kMaxRatio;
  if (plausible && size > limit)
    throw Malformed("it expands past the limit of " + std::to_string(limit >> 20) + " MiB");
  const std::unique_ptr<libdeflate_decompressor, decltype(&libdeflate_free_decompressor)> unpacker(
      libdeflate_alloc_decompressor(), libdeflate_free_decompressor);
  std::string bytes(plausible ? size : 0, '\0');
  if (libdeflate_gzip_decompress(unpacker.get(), packed.data(), packed.size(), bytes.data(), bytes.size(),
                                 nullptr) != LIBDEFLATE_SUCCESS)
    throw Malformed("its gzip data, which ends at byte " + std::to_string(packed.size()) +
                    ", is damaged or cut short");
  return bytes;
}

}  // namespace sonde
