// libFuzzer entry for every reader of outside data. SONDE_FUZZ names the reader.

#include <map>

#include "binary/error.h"
#include "code/eh_frame.h"
#include "formats/collapsed.h"
#include "formats/formats.h"
#include "heap/analysis.h"
#include "metadata/il_calls.h"
#include "metadata/method_names.h"
#include "metadata/pe_image.h"
#include "profile/findings.h"
#include "profile/load.h"
#include "recording/chunks.h"
#include "runtimes/coreclr/unwind_info.h"
#include "runtimes/v8/code.h"
#include "sampling/unwinder.h"
#include "symbols/dwarf_lines.h"
#include "symbols/portable_pdb.h"
#include "symbols/source_map.h"
#include "terminal/event_tables.h"
#include "terminal/report_writer.h"
#include "terminal/summary.h"

namespace sonde {
namespace {

void read_recording(Bytes bytes) {
  const Profile profile = load_profile_from_bytes(bytes, "fuzz");
  const std::vector<Group> groups = select(profile, {.split = Split::thread});
  description(profile) + summary(profile, merged(groups)) + notes_text(caveats(profile)) +
      to_collapsed(profile, groups, Detail::folded);
  find_findings(profile), gc_tables(profile, 5), thread_table(profile, 5), leak_table(profile, 5);
  for (const Event event : recorded_events(profile))
    event_tables(profile, select(profile, {.event = event}).front(), 1, 5);
  for (const Group& group : groups) {
    const ReportWriter writer{profile, group.weight, 10};
    writer.lines(costs(profile, group, Detail::folded, CostOf::lines)) +
        writer.tree(CallTree::top_down(profile, group, Detail::full));
  }
}

// Behind a valid checksum, which mutation alone would never get past.
void read_records(Bytes bytes) {
  std::string file = record::file_header();
  record::append_chunk({.payload = bytes}, file);
  read_recording(file);
}

void read_import(Bytes bytes) {
  ProfileBuilder builder;
  import_profile(std::string(bytes), "fuzz", builder);
  const Profile profile = builder.finish();
  write_pprof(profile, {}) + write_speedscope(profile, {}) + write_firefox(profile, {});
}

// The first half is the objects, and the second their references.
void read_heap_graph(Bytes bytes) {
  ObjectGraphBuilder builder;
  builder.add({std::string(bytes.substr(0, bytes.size() / 2)),
               std::string(bytes.substr(bytes.size() / 2)),
               {{8, "[stack]"}, {16, "", 8}},
               {"A", "B", "A"},
               true});
  analyse_heap(builder.finish(), [](const record::Record&) {});
}

void read_elf(Bytes bytes) {
  auto file = ElfFile::from_bytes(std::string(bytes));
  if (!file) return;
  file->debug_link().append(file->build_id());
  const uint64_t text = file->section(".text").value_or(Elf64_Shdr{}).sh_addr;
  NativeSymbols symbols(std::move(file), nullptr, DwarfLines::read);
  for (uint64_t offset = 0; offset < 1024; offset += 16) symbols.frames_at(text + offset);
}

// The unwinder must stay inside the stack that it is given, whatever the rules say.
void walk_by(const std::vector<Row>& rows, Bytes stack) {
  constexpr uintptr_t kLow = 0x7000;
  static uint64_t frames[sampling::kMaxFrames];
  const sampling::FunctionRules rules{0, UINT32_MAX, static_cast<uint32_t>(rows.size()), rows.data()};
  for (const Row& row : std::span(rows).first(std::min<size_t>(rows.size(), 8))) {
    sampling::Registers registers{.interrupted = true};
    std::ranges::fill(registers.value, kLow + 64);
    registers.value[sampling::kPc] = row.offset;
    size_t count = 0;
    const auto find_rule = [&](const sampling::Registers& at) {
      return rules.at(at.address(), at.interrupted);
    };
    sampling::walk(registers, {kLow, kLow + stack.size(), stack.data()}, find_rule, frames, count);
  }
}

// The input is .eh_frame_hdr, and then .eh_frame.
void read_eh_frame(Bytes bytes) {
  constexpr uint64_t kAddress = 0x100000;
  const EhFrame tables(bytes, kAddress, kAddress);
  for (size_t entry = 12; entry < 12 + 8 * 16; entry += 8) {
    if (const auto function = tables.compile(kAddress + read_at<int32_t>(bytes, entry)))
      walk_by(function->rows, bytes);
  }
}

void read_unwind_info(Bytes bytes) { walk_by(clr::compile_unwind_info(bytes, bytes).rows, bytes); }

void read_scripts(Bytes bytes) {
  const v8::CodeName name(bytes);
  if (!bytes.starts_with('{'))
    return void(v8::find_landmarks(bytes, bytes.size() / 2, bytes)), void(v8::position_at(bytes, 1000));
  const SourceMap map(std::string(bytes), "/");
  for (uint32_t line = 1; line < 5; ++line) map.at(line, 3);
}

void read_pdb(Bytes bytes) {
  const PortablePdb pdb{std::string(bytes)};
  pdb.id();
  for (uint32_t row = 1; row < 50; ++row) {
    if (const auto point = pdb.statement_at(row, 20)) pdb.document_path(point->document);
  }
}

void read_assembly(Bytes bytes) {
  const PeImage image(bytes, PeImage::Layout::file);
  const ImageMetadata metadata(image.metadata());
  for (uint32_t token = make_token(TableId::method_def, 1); metadata.has(token) && row_of(token) < 300;
       ++token) {
    method_name(metadata, token, {"int"}, {});
    if (metadata.body_rva(token) == 0) continue;
    for (const IlCall& call : find_calls(image.at(metadata.body_rva(token))))
      metadata.callee_name(call.token);
  }
  read_pdb(PortablePdb::inflate(image.debug_info().embedded_pdb));
}

}  // namespace
}  // namespace sonde

extern "C" int LLVMFuzzerTestOneInput(const uint8_t* data, size_t size) {
  using namespace sonde;
  static const auto reader =
      std::map<std::string, void (*)(Bytes)>{
          {"recording", read_recording}, {"records", read_records},         {"elf", read_elf},
          {"eh_frame", read_eh_frame},   {"unwind_info", read_unwind_info}, {"pdb", read_pdb},
          {"assembly", read_assembly},   {"imports", read_import},          {"heap_graph", read_heap_graph},
          {"scripts", read_scripts},
      }
          .at(getenv("SONDE_FUZZ"));
  try {
    reader(bytes_at(reinterpret_cast<uintptr_t>(data), size));
  } catch (const Malformed&) {
    return 0;
  } catch (const Error&) {
    return 0;
  }
  return 0;
}
