#include "periods/period_folder.h"

#include <fcntl.h>
#include <sys/random.h>
#include <sys/stat.h>

#include <ctime>
#include <utility>

#include "binary/files.h"
#include "recording/chunks.h"
#include "recording/codec.h"

namespace sonde {
namespace {

// So that deleting whole files keeps close to the cap.
uint64_t file_size_limit(const Rotation& rotation) {
  return std::min<uint64_t>(rotation.max_size / 8, 256 << 20);
}

bool is_recording(const std::string& path) {
  const Descriptor file(open(path.c_str(), O_RDONLY | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK));
  std::string header(record::kFileHeaderSize, '\0');
  return file && read(file.get(), header.data(), header.size()) > 0 && record::file_version(header);
}

}  // namespace

PeriodFolder::PeriodFolder(Rotation rotation, Options options)
    : rotation_(std::move(rotation)), options_(std::move(options)) {
  const std::string& folder = rotation_.folder;
  for (size_t slash = folder.find('/', 1); slash != std::string::npos; slash = folder.find('/', slash + 1))
    mkdir(folder.substr(0, slash).c_str(), 0777);
  if ((mkdir(folder.c_str(), 0777) != 0 && errno != EEXIST) || access((folder + "/.").c_str(), W_OK) != 0)
    throw std::runtime_error("cannot write in " + folder + ": " + std::strerror(errno) +
                             "; choose another folder.");
  if (getrandom(&name_.writer, sizeof name_.writer, GRND_NONBLOCK) < 0) name_.writer = getpid();
}

void PeriodFolder::fail(const std::string& path) {
  if (!std::exchange(failing_, true) && options_.warn)
    options_.warn("cannot write " + path + ": " + std::strerror(errno) +
                  "; samples are lost until that is put right.");
  open_ = false;
}

void PeriodFolder::open_file() {
  delete_oldest();
  // Periods end on the clock's round numbers, and one writer's names are in order.
  const int64_t now = time(nullptr);
  name_.start = now == name_.start || now + 1 == name_.start ? name_.start + 1 : now;
  name_.length = rotation_.period - name_.start % rotation_.period;
  const std::string path = path_of(name_);
  mkdir(rotation_.folder.c_str(), 0777);
  const Descriptor file(open(path.c_str(), O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666));
  open_ = file && write_all(file.get(), record::file_header());
  size_ = 0;
  if (!open_) fail(path);
  if (file && !open_) unlink(path.c_str());
  if (open_ && options_.opened) options_.opened(path);
}

void PeriodFolder::append(uint32_t number, Stream& stream) {
  const std::string records = std::exchange(stream.records, {});
  if (!open_ || records.empty()) return;
  std::string chunk;
  options_.pack != nullptr ? options_.pack(number, records, chunk)
                           : record::append_chunk({number, 0, records}, chunk);
  const std::string path = path_of(name_);
  const Descriptor file(open(path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC | O_NOFOLLOW));
  size_ += chunk.size();
  if (file && write_all(file.get(), chunk)) return void(failing_ = false);
  fail(path);
  if (options_.closed) options_.closed(path);
}

void PeriodFolder::close_file() {
  for (auto& [number, stream] : streams_) stream.restater->end_file(), append(number, stream);
  if (std::exchange(open_, false) && options_.closed) options_.closed(path_of(name_));
}

void PeriodFolder::flush() {
  const int64_t now = time(nullptr);
  if (!open_ || now >= name_.end() || now < name_.start - 2 || size_ >= file_size_limit(rotation_))
    close_file();
}

void PeriodFolder::write_slice(uint32_t number, Stream& stream) {
  flush();
  if (!open_) open_file();
  stream.restater->write_slice();
  append(number, stream);
}

void PeriodFolder::add(uint32_t number, const record::Record& record) {
  Stream& stream = streams_[number];
  const auto write = [this, number, &stream](const record::Record& restated) {
    constexpr size_t kChunkSize = 1 << 20;
    record::encode(restated, stream.records);
    if (stream.records.size() > kChunkSize) append(number, stream);
  };
  if (!stream.restater) stream.restater.emplace(write, options_.needs_symbols, options_.attributes);
  if (stream.restater->add(record)) write_slice(number, stream);
}

void PeriodFolder::end(uint32_t number) {
  const auto stream = streams_.find(number);
  if (stream == streams_.end()) return;
  if (stream->second.restater->has_slice()) write_slice(number, stream->second);
  streams_.erase(stream);
}

// A file is Sonde's own if it has a period's name and a recording's header, and belongs to this user.
void PeriodFolder::delete_oldest() {
  constexpr size_t kFilesPerSecond = 200;  // that it is worth looking at
  const int64_t now = time(nullptr);
  if (now < next_deletion_ && size_ < file_size_limit(rotation_)) return;
  const std::vector<PeriodName> names = periods_in(rotation_.folder);
  next_deletion_ = now + static_cast<int64_t>(names.size() / kFilesPerSecond);
  uint64_t total = file_size_limit(rotation_);  // for the file to come
  for (auto name = names.rbegin(); name != names.rend(); ++name) {
    const std::string path = path_of(*name);
    struct stat status {};
    if (lstat(path.c_str(), &status) != 0 || !S_ISREG(status.st_mode) || status.st_uid != geteuid()) continue;
    total += status.st_size;
    if ((total <= rotation_.max_size && name->end() + rotation_.keep > now) || !is_recording(path)) continue;
    if (unlink((path + kUnsentSuffix).c_str()) == 0 && options_.warn)
      options_.warn(name->text() + " is deleted before it could be sent; raise --keep or --max-size.");
    unlink((path + kRewriteSuffix).c_str());
    unlink(path.c_str());
  }
}

}  // namespace sonde
