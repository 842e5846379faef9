#include "capture/output_file.h"

#include <fcntl.h>
#include <sys/stat.h>

#include "binary/error.h"
#include "binary/files.h"
#include "recording/codec.h"
#include "recording/file.h"

namespace sonde {

bool OutputFile::create() {
  file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  if (!file_ && errno != EEXIST) fail();
  created_ = static_cast<bool>(file_);
  // Writing the header now finds a full disk too.
  if (created_ && !write_all(file_.get(), record::file_header())) {
    const int cause = errno;
    unlink(path_.c_str());
    errno = cause;
    fail();
  }
  return created_;
}

OutputFile::OutputFile(const std::string& path, const std::string& stem)
    : path_(path.empty() ? stem + ".sonde" : path) {
  if (path == "-")
    throw Error("a recording cannot go to standard output, which is the program's; name a file with -o.");
  for (int number = 2; !create() && path.empty(); ++number) path_ = fmt::format("{}-{}.sonde", stem, number);
  if (created_) return;
  struct stat status {};
  if (stat(path_.c_str(), &status) == 0 && !S_ISREG(status.st_mode)) {
    throw Error("cannot write {}: it is not a regular file; choose another with -o.", path_);
  }
  file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_CLOEXEC));
  if (!file_) fail();
}

OutputFile::~OutputFile() {
  if (created_ && size_ == 0) unlink(path_.c_str());
}

void OutputFile::fail() const {
  throw Error("cannot write {}: {}; choose another place with -o.", path_, system_cause());
}

void OutputFile::add(uint32_t stream, const record::Record& record) {
  constexpr size_t kChunkSize = 1 << 20;
  std::string& records = unwritten_[stream];
  record::encode(record, records);
  if (records.size() > kChunkSize) store(stream, std::exchange(records, {}));
}

void OutputFile::flush() {
  for (const auto& [stream, records] : std::exchange(unwritten_, {})) {
    if (!records.empty()) store(stream, records);
  }
}

void OutputFile::store(uint32_t stream, Bytes records) {
  std::string chunks;
  record::append_stored_chunk(stream, records, chunks);
  if (size_.fetch_add(chunks.size()) == 0 && !created_) {
    if (ftruncate(file_.get(), 0) != 0 || !write_all(file_.get(), record::file_header())) fail();
  }
  if (!write_all(file_.get(), chunks)) fail();
}

}  // namespace sonde
