#pragma once

#include "binary/byte_reader.h"
#include "periods/period_name.h"
#include "periods/restater.h"
#include "recording/destination.h"
#include "recording/session_request.h"

namespace sonde {

// Writes streams as a file for each period, and deletes the oldest. It holds no descriptor between writes,
// since in the agent the program might close it. While the folder cannot be written, samples are lost and
// nothing else is.
class PeriodFolder : public Destination {
 public:
  struct Options {
    bool needs_symbols = false;
    std::vector<record::Label> attributes;
    // Appends records as a chunk. By default they are not compressed.
    void (*pack)(uint32_t stream, Bytes records, std::string& out) = nullptr;
    // Each may be empty.
    std::function<void(const std::string&path)> opened, closed;
    std::function<void(const std::string& text)> warn;
  };

  // Makes the folder. Throws std::runtime_error if it cannot be written.
  PeriodFolder(Rotation rotation, Options options);

  void add(uint32_t number, const record::Record& record) override;
  void end(uint32_t number) override;
  void flush() override;
  void close_file();

 private:
  struct Stream {
    std::string records;
    std::optional<Restater> restater;
  };

  std::string path_of(const PeriodName& name) const { return rotation_.folder + "/" + name.text(); }
  void write_slice(uint32_t number, Stream& stream);
  void open_file();
  void append(uint32_t number, Stream& stream);
  void delete_oldest();
  void fail(const std::string& path);

  const Rotation rotation_;
  const Options options_;
  std::map<uint32_t, Stream> streams_;
  PeriodName name_;
  bool open_ = false;
  bool failing_ = false;
  uint64_t size_ = 0;
  int64_t next_deletion_ = 0;
};

}  // namespace sonde
