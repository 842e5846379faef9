#pragma once

// What is known of one piece of V8's code. It is copied from V8's heap when the code is made, and decoded
// only if a sample meets it.

#include <memory>
#include <optional>

#include "binary/byte_reader.h"
#include "recording/records.h"

namespace sonde::v8 {

struct Script {
  std::vector<uint32_t> line_ends;
  int line_offset = 0;
  std::string source_map;  // its URL

  // The line and the column of a character, from 1; or zeros.
  std::pair<uint32_t, uint32_t> place_of(int64_t character) const;
};

// A v8::internal::SourcePosition.
struct Position {
  uint64_t bits = 0;

  // Each is -1 for none.
  int64_t character() const {
    return (bits & 1) != 0 ? -1 : static_cast<int64_t>(bits >> 1 & 0x3FFF'FFFF) - 1;
  }
  int inlining() const { return static_cast<int>(bits >> 31 & 0xFFFF) - 1; }
};

// From a SourcePositionTable. Throws Malformed.
Position position_at(Bytes table, int64_t offset);

// Maglev writes no such table. But each call and each check can deoptimize, and those have their positions
// among the relocations. `body` is the instructions, and then the safepoints. Throws Malformed.
struct Landmark {
  uint32_t offset;  // of the instruction's last byte
  Position position;
};
std::vector<Landmark> find_landmarks(Bytes body, size_t instructions_size, Bytes relocations);
// Exact for a call. Between two landmarks it is the nearer one's.
Position position_at(const std::vector<Landmark>& landmarks, int64_t offset);

struct Code {
  struct Inlining {
    Position call;
    uintptr_t bytecode = 0;  // of the function, until it has been found; 0 for the code's own
    std::shared_ptr<const Code> function;
  };

  std::string text;  // V8's name for it
  Tier tier = Tier::none;
  std::shared_ptr<const Script> script;
  std::string positions;
  std::vector<Landmark> landmarks;
  std::vector<Inlining> inlinings;
};

// The parts of a name such as "JS:*parse file:///app/main.js:12:7".
struct CodeName {
  explicit CodeName(std::string_view text);
  static Tier tier_of(std::string_view text);

  std::string name;
  std::string url;  // empty for code that is no script's
  uint32_t line = 0;
  uint32_t column = 0;
};

}  // namespace sonde::v8
