#pragma once

#include "binary/number_map.h"
#include "runtimes/v8/api.h"
#include "runtimes/v8/code.h"

namespace sonde::v8 {

// Where V8 keeps what its events leave out. Offsets are in bytes, and indexes in words.
struct Layout {
  std::string_view version;
  int bytecode_header;
  int bytecode_positions;
  int stream_header;
  int code_data;
  int code_positions;
  int function_script;
  int literals_index;
  int inlinings_index;
  int bytecode_type;
  int code_type;
  int function_type;
  int interpreter_data_type;
  bool has_maglev = false;  // switched on, and with the tables that find_landmarks reads

  // Null unless this V8 is a tested one, and describes itself as that one does.
  static const Layout* of_this_process();
};

// Reads one isolate's heap, only while V8 reports new code, when nothing moves.
class HeapReader {
 public:
  explicit HeapReader(const Layout& layout) : layout_(layout) {}

  void complete(Code& code, const CodeEvent& event);
  // Where a function's bytecode begins and how long it is, or zeros.
  std::pair<uintptr_t, size_t> bytecode_of(uintptr_t function) const;

 private:
  std::shared_ptr<const Script> script_of(uintptr_t function);
  void add_inlinings(Code& code, uintptr_t data) const;

  const Layout& layout_;
  NumberMap<std::weak_ptr<const Script>> scripts_;
  size_t next_sweep_ = 1024;
};

}  // namespace sonde::v8
