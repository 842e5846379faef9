#include "profile/load.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "binary/descriptor.h"
#include "binary/error.h"
#include "binary/files.h"
#include "binary/text.h"
#include "formats/formats.h"
#include "recording/file.h"

namespace sonde {
namespace {

namespace fs = std::filesystem;

constexpr uint64_t kMaxFileSize = uint64_t{4} << 30;

void check_header(Bytes start, const std::string& name) {
  const auto version = record::file_version(start);
  if (!version || *version == 0)
    throw Error("{} is not a Sonde recording; make one with `sonde record`.", name);
  if (*version > record::kVersion) {
    throw Error("{} is in format {}, and this Sonde reads up to {}; open it with a newer Sonde.", name,
                *version, record::kVersion);
  }
}

void add_chunks(Bytes chunks, ProfileBuilder& builder) {
  builder.begin_file(record::kFileHeaderSize + chunks.size());
  builder.profile().unreadable_bytes += record::read_stored_chunks(
      chunks, [&](uint32_t stream, const record::Record& record) { builder.add(stream, record); });
}

void add_file(const std::string& path, ProfileBuilder& builder) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));

  std::string header(record::kFileHeaderSize, '\0');
  const ssize_t size = file ? read(file.get(), header.data(), header.size()) : -1;
  if (size < 0) throw Error("cannot read {}: {}.", path, system_cause());
  header.resize(size);
  const bool foreign =
      !record::file_version(header) && folded(fs::path(path).extension().string()) != ".sonde";
  if (!foreign) check_header(header, path);
  if (std::error_code error; fs::file_size(path, error) > kMaxFileSize && !error) {
    throw Error("{} is larger than the limit of 4 GiB; record for a shorter time or at a lower rate.", path);
  }
  const auto chunks = read_all(file.get());
  if (!chunks) throw Error("cannot read {}: {}.", path, system_cause());
  foreign ? import_profile(header + *chunks, path, builder) : add_chunks(*chunks, builder);
}

std::vector<std::string> recordings_in(const std::string& folder) {
  std::vector<std::string> paths;
  std::error_code error;
  for (const auto& entry : fs::directory_iterator(folder, error)) {
    if (folded(entry.path().extension().string()) == ".sonde") paths.push_back(entry.path());
  }
  if (error) throw Error("cannot read {}: {}.", folder, error.message());
  if (paths.empty()) throw Error("the folder {} holds no .sonde files; name a recording.", folder);
  std::ranges::sort(paths);
  return paths;
}

}  // namespace

Profile load_profile(const std::string& path) {
  ProfileBuilder builder;
  std::error_code ignored;
  for (const auto& file : fs::is_directory(path, ignored) ? recordings_in(path) : std::vector{path})
    add_file(file, builder);
  return builder.finish();
}

Profile load_profile_from_bytes(Bytes recording, const std::string& name) {
  check_header(recording, name);
  ProfileBuilder builder;
  add_chunks(recording.substr(record::kFileHeaderSize), builder);
  return builder.finish();
}

}  // namespace sonde
