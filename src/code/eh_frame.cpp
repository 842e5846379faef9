// Formats: the Linux Standard Base, "Exception Frames", and DWARF 5, section 6.4.

#include "code/eh_frame.h"

#include <algorithm>

#include "code/call_frame_program.h"

namespace sonde {
namespace {

constexpr uint8_t kPcRelative = 0x10;
constexpr uint8_t kDataRelativeInt32 = 0x3B;

// `origin` is the address of the reader's first byte.
uint64_t read_pointer(ByteReader& in, uint8_t encoding, uint64_t origin) {
  const uint64_t base = (encoding & 0x70) == kPcRelative ? origin + in.offset() : 0;
  switch (encoding & 0x0F) {
    case 0x0:
    case 0x4:
    case 0xC: return base + in.u64();
    case 0x1: return base + in.uleb();
    case 0x2: return base + in.u16();
    case 0x3: return base + in.u32();
    case 0x9: return base + in.sleb();
    case 0xA: return base + in.read<int16_t>();
    case 0xB: return base + in.read<int32_t>();
    default: throw Malformed("unknown pointer encoding");
  }
}

// A reader that starts after an entry's length and ends with the entry, keeping offsets into `frames`.
ByteReader open_entry(Bytes frames, uint64_t offset) {
  const uint32_t length = read_at<uint32_t>(frames, offset);
  return ByteReader(slice(frames, 0, offset + 4 + length), offset + 4);
}

struct CommonEntry {
  CallFrameFactors factors;
  uint8_t pointer_encoding = 0;
  bool has_augmentation_data = false;
  bool signal_frame = false;
  Bytes instructions;
};

CommonEntry read_common_entry(ByteReader in) {
  CommonEntry entry;
  if (in.u32() != 0) throw Malformed("not a CIE");
  const uint8_t version = in.u8();
  const std::string_view augmentation = in.c_string();
  entry.factors.code = in.uleb();
  entry.factors.data = in.sleb();
  if ((version == 1 ? in.u8() : in.uleb()) != sampling::kReturnColumn)
    throw Malformed("unusual return column");
  entry.has_augmentation_data = augmentation.starts_with('z');
  ByteReader data(in.take(entry.has_augmentation_data ? in.uleb() : 0));
  for (const char letter : augmentation) {
    if (letter == 'R') entry.pointer_encoding = data.u8();
    if (letter == 'P') read_pointer(data, data.u8(), 0);
    if (letter == 'L') data.skip(1);
    if (letter == 'S') entry.signal_frame = true;
  }
  entry.instructions = in.rest();
  return entry;
}

}  // namespace

EhFrame::EhFrame(Bytes segment, uint64_t segment_address, uint64_t header_address, bool stays)
    : header_address_(header_address) {
  ByteReader header(segment, header_address - segment_address);
  const uint8_t version = header.u8();
  const uint8_t frames_encoding = header.u8();
  const uint8_t count_encoding = header.u8();
  if (version != 1 || header.u8() != kDataRelativeInt32) throw Malformed("no search table");
  frames_address_ = read_pointer(header, frames_encoding, segment_address);
  const auto count = static_cast<uint32_t>(read_pointer(header, count_encoding, segment_address));
  const Bytes table = header.take(count * sizeof(IndexEntry));
  if (count == 0) return;
  if (reinterpret_cast<uintptr_t>(table.data()) % alignof(IndexEntry) != 0)
    throw Malformed("the table is not aligned");
  index_ = {reinterpret_cast<const IndexEntry*>(table.data()), count};

  // The section's size is not loaded with it, so it ends where its last entry does.
  const Bytes frames = ByteReader(segment, frames_address_ - segment_address).rest();
  const uint64_t last =
      header_address + std::ranges::max(index_, {}, &IndexEntry::description).description - frames_address_;
  frames_ = slice(frames, 0, last + 4 + read_at<uint32_t>(frames, last));
  if (stays) return;
  copy_ = std::make_shared<Copy>(Copy{{index_.begin(), index_.end()}, std::string(frames_)});
  index_ = copy_->index;
  frames_ = copy_->frames;
}

std::optional<EhFrame::Function> EhFrame::compile(uint64_t address) const {
  const auto after = std::ranges::partition_point(
      index_, [&](const IndexEntry& entry) { return header_address_ + entry.start <= address; });
  if (after == index_.begin()) return std::nullopt;

  ByteReader in = open_entry(frames_, header_address_ + after[-1].description - frames_address_);
  const uint64_t link_offset = in.offset();
  const CommonEntry common = read_common_entry(open_entry(frames_, link_offset - in.u32()));
  Function function;
  function.start = read_pointer(in, common.pointer_encoding, frames_address_);
  function.size = static_cast<uint32_t>(read_pointer(in, common.pointer_encoding & 0x0F, 0));
  if (address - function.start >= function.size) return std::nullopt;
  if (common.has_augmentation_data) in.skip(in.uleb());
  function.rows = common.signal_frame
                      ? std::vector<Row>{{0, {.kind = RuleKind::signal_frame}}}
                      : run_call_frame_program(common.factors, common.instructions, in.rest(), function.size);
  return function;
}

}  // namespace sonde
