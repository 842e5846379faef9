#include "runtimes/v8/heap_reader.h"

#include <dlfcn.h>

namespace sonde::v8 {
namespace {

// Those of Node.js 20, 22 and 24.
constexpr Layout kLayouts[] = {
    {"11.3.", 54, 32, 16, 16, 24, 32, 2, 7, 191, 245, 262, 159},
    {"12.4.", 64, 24, 32, 8, 16, 32, 2, 7, 205, 206, 274, 207},
    {"13.6.", 64, 24, 32, 8, 16, 40, 3, 8, 186, 187, 282, 188, true},
};
// The same in all of them.
constexpr int kScriptType = 167;
constexpr int kScriptLineOffset = 24;
constexpr int kScriptLineEnds = 56;
constexpr int kScriptId = 64;
constexpr int kScriptSourceMap = 120;
constexpr int kArrayLength = 8;
constexpr int kArrayData = 16;
constexpr int kFirstOtherType = 128;  // than a string

// A reference has its low bit set, and its second too if it is weak. Otherwise the word is a small integer.
bool is_object(uintptr_t word) { return (word & 1) != 0 && word > 3; }
uintptr_t address_of(uintptr_t object, int64_t offset) { return (object & ~uintptr_t{3}) + offset; }
template <class T = uintptr_t>
T field(uintptr_t object, int64_t offset) {
  return read_at<T>(bytes_at(address_of(object, offset), sizeof(T)), 0);
}
int32_t small_integer(uintptr_t object, int64_t offset) { return field<int32_t>(object, offset + 4); }
int type_of(uintptr_t word) { return is_object(word) ? field<uint16_t>(field(word, 0), 12) : -1; }

// Where an array is due, V8 may have undefined instead, whose first field is not a small integer's.
int32_t length_of(uintptr_t array) {
  constexpr int kOddballType = 131;
  return type_of(array) > kOddballType ? std::max(small_integer(array, kArrayLength), 0) : 0;
}
uintptr_t element(uintptr_t array, int32_t index) {
  return index >= 0 && index < length_of(array) ? field(array, kArrayData + int64_t{8} * index) : 0;
}
Bytes bytes_of(uintptr_t array) { return bytes_at(address_of(array, kArrayData), length_of(array)); }

// Empty unless it is a flat string of single bytes, as the parser makes for a URL.
Bytes plain_text(uintptr_t string) {
  const int type = type_of(string);
  return type >= 0 && type < kFirstOtherType && (type & 0xF) == 8
             ? bytes_at(address_of(string, 16), field<int32_t>(string, 12))
             : Bytes();
}

bool says(const char* name, int expected) {
  const auto* value = static_cast<const int*>(dlsym(RTLD_DEFAULT, (std::string("v8dbg_") + name).c_str()));
  return value != nullptr && *value == expected;
}

}  // namespace

const Layout* Layout::of_this_process() {
  for (const Layout& layout : kLayouts) {
    if (std::string_view(api.version()).starts_with(layout.version) && says("TaggedSize", 8) &&
        says("class_BytecodeArray__data__uintptr_t", layout.bytecode_header) &&
        says("class_InstructionStream__instruction_start__uintptr_t", layout.stream_header) &&
        says("DeoptimizationDataLiteralArrayIndex", layout.literals_index) &&
        says("DeoptimizationDataInliningPositionsIndex", layout.inlinings_index) &&
        says("type_BytecodeArray__BYTECODE_ARRAY_TYPE", layout.bytecode_type) &&
        says("type_Code__CODE_TYPE", layout.code_type) && says("type_Script__SCRIPT_TYPE", kScriptType) &&
        says("type_SharedFunctionInfo__SHARED_FUNCTION_INFO_TYPE", layout.function_type))
      return &layout;
  }
  return nullptr;
}

std::pair<uintptr_t, size_t> HeapReader::bytecode_of(uintptr_t function) const {
  if (type_of(function) != layout_.function_type) return {};
  uintptr_t data = field(function, 8);
  if (type_of(data) == layout_.code_type) data = field(data, layout_.code_data);  // baseline code
  if (type_of(data) == layout_.interpreter_data_type) data = field(data, 8);
  if (type_of(data) != layout_.bytecode_type) return {};
  return {address_of(data, layout_.bytecode_header), length_of(data)};
}

std::shared_ptr<const Script> HeapReader::script_of(uintptr_t function) {
  constexpr size_t kMaxSourceMap = 16 << 20;
  const uintptr_t object =
      type_of(function) == layout_.function_type ? field(function, layout_.function_script) : 0;
  if (type_of(object) != kScriptType) return nullptr;
  if (scripts_.size() > next_sweep_) {
    for (auto entry = scripts_.begin(); entry != scripts_.end();)
      entry = entry->second.expired() ? scripts_.erase(entry) : std::next(entry);
    next_sweep_ = 1024 + 2 * scripts_.size();
  }
  std::weak_ptr<const Script>& known = scripts_[small_integer(object, kScriptId)];
  const uintptr_t ends = field(object, kScriptLineEnds);
  if (auto script = known.lock(); script && std::ssize(script->line_ends) >= length_of(ends)) return script;
  auto script = std::make_shared<Script>();
  script->line_offset = small_integer(object, kScriptLineOffset);
  script->line_ends.resize(length_of(ends));
  for (size_t line = 0; line < script->line_ends.size(); ++line)
    script->line_ends[line] = small_integer(ends, static_cast<int64_t>(kArrayData + 8 * line));
  if (const Bytes url = plain_text(field(object, kScriptSourceMap)); url.size() <= kMaxSourceMap)
    script->source_map = url;
  return known = script, script;
}

void HeapReader::add_inlinings(Code& code, uintptr_t data) const {
  constexpr size_t kEntrySize = 16;
  const uintptr_t literals = element(data, layout_.literals_index);
  const Bytes entries = bytes_of(element(data, layout_.inlinings_index));
  for (size_t at = 0; at + kEntrySize <= entries.size(); at += kEntrySize) {
    const auto literal = read_at<int32_t>(entries, at + 8);
    code.inlinings.push_back(
        {.call = {read_at<uint64_t>(entries, at)},
         .bytecode =
             literal < 0 ? 0 : std::max<uintptr_t>(bytecode_of(element(literals, literal)).first, 1)});
  }
}

void HeapReader::complete(Code& code, const CodeEvent& event) {
  if (event.function == nullptr) return;
  code.script = script_of(*event.function);
  if (event.kind == CodeEvent::bytecode) {
    code.positions = bytes_of(field(event.start - layout_.bytecode_header, layout_.bytecode_positions));
  } else if (code.tier == Tier::mid_tier || code.tier == Tier::optimized) {
    const uintptr_t object = field(event.start - layout_.stream_header, 8);
    if (type_of(object) != layout_.code_type) return;
    code.positions = bytes_of(field(object, layout_.code_positions));
    add_inlinings(code, field(object, layout_.code_data));
    if (code.tier != Tier::mid_tier || !layout_.has_maglev) return;
    const uintptr_t stream = event.start - layout_.stream_header;
    const size_t body_size = std::max<size_t>(field<uint32_t>(stream, 24), event.size);
    code.landmarks =
        find_landmarks(bytes_at(event.start, body_size), event.size, bytes_of(field(stream, 16)));
  }
}

}  // namespace sonde::v8
