#include "profile/load.h"

#include <fcntl.h>

#include <algorithm>
#include <filesystem>

#include "binary/descriptor.h"
#include "binary/error.h"
#include "binary/files.h"
#include "binary/text.h"
#include "formats/formats.h"
#include "periods/period_name.h"
#include "recording/file.h"
#include "symbols/symbolizer.h"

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

struct Loading {
  bool is_folder = false;
  ProfileBuilder builder;
  SymbolCache symbols;
};

void add_chunks(Bytes chunks, Loading& loading) {
  ProfileBuilder& builder = loading.builder;
  std::map<uint32_t, Symbolizer> symbolizers;
  builder.begin_file(record::kFileHeaderSize + chunks.size());
  builder.profile().unreadable_bytes +=
      record::read_stored_chunks(chunks, [&](uint32_t stream, const record::Record& record) {
        if (const auto* process = std::get_if<record::Process>(&record);
            process != nullptr && process->needs_symbols)
          symbolizers.try_emplace(
              stream, loading.symbols, FileSystem("/"),
              [&builder, stream](const record::Record& named) { builder.add(stream, named); });
        const auto symbolizer = symbolizers.find(stream);
        symbolizer == symbolizers.end() ? builder.add(stream, record) : symbolizer->second.pass(record);
      });
}

void add_file(const std::string& path, Loading& loading) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC));

  std::string header(record::kFileHeaderSize, '\0');
  const ssize_t size = file ? read(file.get(), header.data(), header.size()) : -1;
  // The oldest period may just have been deleted, and the newest just made.
  if ((size == 0 || (!file && errno == ENOENT)) && loading.is_folder && PeriodName::parse(base_name(path)))
    return;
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
  foreign ? import_profile(header + *chunks, path, loading.builder) : add_chunks(*chunks, loading);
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

// If the files are all periods, leaves only those that the range needs, and returns it.
std::optional<TimeRange> choose_periods(std::vector<std::string>& paths, const TypedRange& typed) {
  // A period's file has the samples from a second or so before it began.
  constexpr int64_t kSlack = 3;
  constexpr uint64_t kMicroseconds = 1'000'000;
  std::map<std::string, PeriodName> periods;
  TimeRange whole{UINT64_MAX, 0};
  for (const std::string& path : paths) {
    const auto name = PeriodName::parse(base_name(path));
    if (!name) return std::nullopt;
    struct stat status {};
    const int64_t end = stat(path.c_str(), &status) == 0
                            ? std::clamp(status.st_mtime + 1, name->start, name->end())
                            : name->end();
    whole = {std::min(whole.start, (name->start - 1) * kMicroseconds),
             std::max(whole.end, end * kMicroseconds)};
    periods[path] = *name;
  }
  const TimeRange range = typed.within(whole);
  std::erase_if(paths, [&](const std::string& path) {
    return (periods[path].start - kSlack) * kMicroseconds > range.end ||
           (periods[path].end() + kSlack) * kMicroseconds < range.start;
  });
  if (paths.empty())
    throw Error("nothing was recorded then; the names of the folder's files give their times, in UTC.");
  return range;
}

}  // namespace

Profile load_profile(const std::string& path) { return load_profile(path, {}); }

Profile load_profile(const std::string& path, const Filters& filters) {
  std::error_code ignored;
  Loading loading{fs::is_directory(path, ignored)};
  std::vector<std::string> paths = loading.is_folder ? recordings_in(path) : std::vector{path};
  const auto range =
      loading.is_folder && filters.range.given() ? choose_periods(paths, filters.range) : std::nullopt;
  for (const std::string& file : paths) add_file(file, loading);
  Profile profile = loading.builder.finish();
  apply_filters(filters, profile, range);
  return profile;
}

Profile load_profile_from_bytes(Bytes recording, const std::string& name) {
  check_header(recording, name);
  Loading loading;
  add_chunks(recording.substr(record::kFileHeaderSize), loading);
  return loading.builder.finish();
}

}  // namespace sonde
