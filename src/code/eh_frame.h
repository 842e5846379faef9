#pragma once

#include <memory>
#include <optional>
#include <span>
#include <string>

#include "binary/byte_reader.h"
#include "code/rows.h"

namespace sonde {

// One library's unwind tables. Functions are compiled to rules as
// samples meet them, because a program runs few of its libraries' functions. Throws Malformed.
class EhFrame {
 public:
  struct Function {
    uint64_t start;
    uint32_t size;
    std::vector<Row> rows;
  };

  // `segment` is the loaded segment that holds both .eh_frame_hdr and .eh_frame. They are copied, so that
  // they outlive the library, unless it `stays`.
  EhFrame(Bytes segment, uint64_t segment_address, uint64_t header_address, bool stays = false);

  std::optional<Function> compile(uint64_t address) const;

 private:
  struct IndexEntry {
    int32_t start;  // both relative to the header
    int32_t description;
  };

  struct Copy {
    std::vector<IndexEntry> index;
    std::string frames;
  };

  uint64_t header_address_;
  uint64_t frames_address_;
  std::span<const IndexEntry> index_;
  Bytes frames_;
  std::shared_ptr<const Copy> copy_;
};

}  // namespace sonde
