#pragma once

#include <atomic>
#include <map>

#include "binary/byte_reader.h"
#include "binary/descriptor.h"
#include "recording/destination.h"

namespace sonde {

// Where a recording goes. It is opened before the program starts, to fail early, but a file that was there is
// kept until there is something to put in its place. Throws Error.
class OutputFile : public Destination {
 public:
  // With no path, takes the first free name of "stem.sonde", "stem-2.sonde", ...
  OutputFile(const std::string& path, const std::string& stem);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile() override;

  const std::string& path() const { return path_; }
  // For any thread.
  uint64_t size() const { return size_; }

  void add(uint32_t stream, const record::Record& record) override;
  void flush() override;

 private:
  bool create();
  void store(uint32_t stream, Bytes records);
  [[noreturn]] void fail() const;

  std::string path_;
  Descriptor file_;
  bool created_ = false;
  std::atomic<uint64_t> size_{0};
  std::map<uint32_t, std::string> unwritten_;
};

}  // namespace sonde
