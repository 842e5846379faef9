#pragma once

#include <string>

#include "binary/byte_reader.h"
#include "binary/descriptor.h"

namespace sonde {

// Where a recording goes. It is opened before the program starts, to fail early, but a file that was there is
// kept until there is something to put in its place. Throws Error.
class OutputFile {
 public:
  // With no path, takes the first free name of "stem.sonde", "stem-2.sonde", ...
  OutputFile(const std::string& path, const std::string& stem);
  OutputFile(const OutputFile&) = delete;
  OutputFile& operator=(const OutputFile&) = delete;
  ~OutputFile();

  const std::string& path() const { return path_; }
  void append(Bytes chunks);

 private:
  bool create();
  [[noreturn]] void fail() const;

  std::string path_;
  Descriptor file_;
  bool created_ = false;
  bool used_ = false;
};

}  // namespace sonde
