#include "runtimes/v8/frame_namer.h"

#include "agent/runtime.h"
#include "recording/script_name.h"

namespace sonde::v8 {
namespace {

using sampling::v8::kBytecode;
using sampling::v8::Leaf;
using Role = Builtins::Role;

constexpr Bytes kPrologue = "\x55\x48\x89\xE5";  // push rbp; mov rbp, rsp

// Of a builtin that is called as JavaScript is, and so has a frame like JavaScript's.
std::optional<uint64_t> script_frame_size(Bytes code) {
  const size_t at = code.find("\x55\x48\x89\xE5\x56\x57\x50");
  if (at == Bytes::npos || code.size() - at < 16) return std::nullopt;
  code.remove_prefix(at + 7);
  if (code.starts_with("\x48\x83\xEC")) return 24 + read_at<uint8_t>(code, 3);
  return 24 + (code.starts_with("\x48\x81\xEC") ? read_at<uint32_t>(code, 3) : 0);
}

}  // namespace

record::Id FrameNamer::module_of(const std::string& name, ModuleKind kind) {
  record::Id& id = modules_[name];
  return id != 0 ? id : id = definitions_.add(record::Module{.kind = kind, .name = name});
}

record::Id FrameNamer::function_of(const CodeName& name, const Script* script) {
  record::Id& id = functions_[name.name + '\0' + name.url + ':' + std::to_string(name.line) + ':' +
                              std::to_string(name.column)];
  if (id != 0) return id;
  if (name.url.empty())
    return id = definitions_.add(record::Function{
               .module = name.name.starts_with('[') ? 0 : module_of("V8", ModuleKind::runtime),
               .name = name.name});
  const std::string path = script_path(name.url);
  return id = definitions_.add(record::Function{
             .module = module_of(package_of(path), ModuleKind::managed),
             .name = name.name.empty() ? "(anonymous)" : name.name,
             .file = definitions_.source_file(path, script != nullptr ? script->source_map : ""),
             .line = name.line,
             .column = name.column});
}

record::Frame FrameNamer::frame_in(const Code& function, Position position) {
  const CodeName name(function.text);
  record::Frame frame{.function = function_of(name, function.script.get())};
  if (function.script) std::tie(frame.line, frame.column) = function.script->place_of(position.character());
  if (frame.line != 0) frame.file = definitions_.source_file(script_path(name.url));
  return frame;
}

record::Id FrameNamer::describe(const Code& code, int64_t offset) {
  record::Location location{.tier = code.tier};
  Position position = code.landmarks.empty() ? position_at(code.positions, std::max<int64_t>(offset, -1))
                                             : position_at(code.landmarks, offset);
  while (static_cast<size_t>(position.inlining()) < code.inlinings.size() &&
         location.frames.size() + 1 < record::kMaxFramesPerLocation) {
    const Code::Inlining& inlining = code.inlinings[position.inlining()];
    static const Code& unnamed = *new Code;
    location.frames.push_back(frame_in(inlining.function        ? *inlining.function
                                       : inlining.bytecode == 0 ? code
                                                                : unnamed,
                                       position));
    position = inlining.call;
  }
  location.frames.push_back(frame_in(code, position));
  std::ranges::reverse(location.frames);
  // Many addresses share a place in the source, as does code that has moved.
  std::vector<uint32_t> key{static_cast<uint32_t>(code.tier)};
  for (const record::Frame& frame : location.frames)
    key.insert(key.end(), {frame.function, frame.line, frame.column});
  record::Id& id = locations_[key];
  return id != 0 ? id : id = definitions_.add(std::move(location));
}

record::Id FrameNamer::location_of(const CodeName& name) {
  const record::Id function = function_of(name, nullptr);
  record::Id& id = locations_[{function}];
  return id != 0 ? id : id = definitions_.add(record::Location{.frames = {{.function = function}}});
}

const FrameNamer::Known& FrameNamer::known(uint64_t frame, uint64_t time) {
  Known& entry = known_[frame];
  if (entry.builtin != nullptr || entry.native || (entry.placement && entry.placement->held_at(time)))
    return entry;
  const bool bytecode = (frame & kBytecode) != 0;
  const uintptr_t address = frame & ~kBytecode;
  entry = {.frame = frame};
  if (const Builtins::Builtin* builtin = bytecode ? nullptr : builtins_.at(address)) {
    CodeName name("");
    name.name = "Builtins_" + builtin->name;  // its symbol
    entry.builtin = builtin;
    entry.frame = Runtime::kNamed | location_of(name);
  } else if ((entry.placement = code_.at(address, time))) {
    entry.frame =
        Runtime::kNamed |
        describe(*entry.placement->code, static_cast<int64_t>(address - entry.placement->start -
                                                              (bytecode ? sampling::v8::kBytecodeLead : 0)));
  } else if (bytecode || builtins_.region_at(address)) {
    entry.frame = Runtime::kNamed | definitions_.label(kUnnamedScript);
  } else {
    entry.native = true;
  }
  return entry;
}

std::optional<uint64_t> FrameNamer::frame_size_of(const Builtins::Builtin& builtin) {
  const auto [size, added] = frame_sizes_.try_emplace(&builtin);
  if (added) size->second = script_frame_size(memory_.copy(builtins_.address_of(builtin), builtin.size));
  return size->second;
}

// A frame's top slot may hold a stale return address, so that alone does not show that there is no frame.
bool FrameNamer::lacks_frame(const Known& code, uintptr_t address, const Leaf& leaf) {
  if (code.builtin != nullptr) {
    return leaf.in_script != 0 &&
           (code.builtin->role != Role::plain || frame_size_of(*code.builtin) != leaf.height);
  }
  if (!code.placement) return false;
  constexpr size_t kHead = 64;
  constexpr size_t kBaselineHead = 20;  // which has a builtin make its frame
  if (const size_t offset = address - code.placement->start; offset < kHead) {
    const size_t prologue = memory_.copy(code.placement->start, kHead).find(kPrologue);
    if (prologue != Bytes::npos ? offset <= prologue + 1
                                : code.placement->code->tier == Tier::baseline && offset < kBaselineHead)
      return true;
  }
  // From `mov rsp, rbp; pop rbp` there is at most a comparison and a jump to the return.
  const Bytes around = memory_.copy(address - 8, 9);
  return around.size() == 9 &&
         (around.ends_with("\xC2") || around.ends_with("\xC3") || around.substr(6).starts_with("\xE5\x5D") ||
          around.substr(2).starts_with("\xE5\x5D\x48\x83"));
}

void FrameNamer::add_leaf(uintptr_t address, const Leaf& leaf, uint64_t time) {
  const Known code = known(address, time);
  const Role role = code.builtin != nullptr ? code.builtin->role : Role::plain;
  uint64_t caller = 0;
  const Builtins::Builtin* calling = builtins_.at(leaf.top - 1);
  // Any object may lie where bytecode once did.
  const CodeTable::Found compiled = calling == nullptr ? code_.at(leaf.top - 1, time) : nullptr;
  if ((calling != nullptr || (compiled && compiled->code->tier != Tier::interpreted)) &&
      lacks_frame(code, address, leaf)) {
    caller = calling != nullptr && calling->role == Role::interpreter ? leaf.bytecode : leaf.top - 1;
  } else if (code.builtin != nullptr && leaf.in_script != 0 &&
             (role != Role::plain || !frame_size_of(*code.builtin)) &&
             code_.at(leaf.bytecode & ~kBytecode, time)) {
    caller = leaf.bytecode;  // it has pushed something, or popped its return address
  }
  // A frame that is still being built has no bytecode yet.
  if ((caller & kBytecode) != 0 && code.builtin != nullptr && !known(caller, time).placement) caller = 0;
  // The interpreter's time is that of the function that it runs.
  if (role == Role::plain || (role == Role::interpreter && (caller & kBytecode) == 0))
    named_.push_back(code.frame);
  if (caller != 0) named_.push_back(known(caller, time).frame);
}

std::span<const uint64_t> FrameNamer::name(std::span<const uint64_t> frames, uint64_t time) {
  constexpr size_t kMaxKnown = 50'000;
  const uint64_t changes = builtins_.changes();
  if (std::exchange(isolate_changes_, changes) != changes || known_.size() > kMaxKnown) known_.clear();
  named_.clear();
  for (size_t i = 0; i < frames.size(); ++i) {
    if (frames[i] >> 62 == sampling::v8::kLeaf >> 62 && frames.size() - i > sampling::v8::kLeafWords) {
      add_leaf(frames[i] & ~sampling::v8::kLeaf, {frames[i + 1], frames[i + 2], frames[i + 3], frames[i + 4]},
               time);
      i += sampling::v8::kLeafWords;
    } else if (const Known& code = known(frames[i], time);
               code.builtin == nullptr || code.builtin->role != Role::bytecode_handler) {
      named_.push_back(code.frame);
    }
  }
  return named_;
}

}  // namespace sonde::v8
