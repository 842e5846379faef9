// Unwind tables, against libdw's reading of real libraries and against prologues worked out by eye.

#include <dlfcn.h>
#include <dwarf.h>
#include <elfutils/libdw.h>
#include <fcntl.h>
#include <gmock/gmock.h>

#include <random>

#include "binary/files.h"
#include "code/eh_frame.h"
#include "harness/recorded.h"
#include "runtimes/coreclr/unwind_info.h"
#include "sampling/weigher.h"
#include "symbols/elf_file.h"

namespace sonde {
namespace {

using sampling::kFp;
using sampling::kSp;

Rule rule_at(const std::vector<Row>& rows, uint64_t offset, bool interrupted = true) {
  return sampling::FunctionRules{0, UINT32_MAX, static_cast<uint32_t>(rows.size()), rows.data()}.at(
      offset, interrupted);
}

// Nothing where libdw's answer is an expression.
std::optional<Rule> libdw_rule(Dwarf_Frame* frame) {
  Dwarf_Op* cfa = nullptr;
  size_t count = 0;
  if (dwarf_frame_cfa(frame, &cfa, &count) != 0 || count != 1 || cfa->atom != DW_OP_bregx)
    return std::nullopt;
  Dwarf_Op memory[3];
  Dwarf_Op* saved = nullptr;
  const auto depth_of = [&](int reg) -> int64_t {
    dwarf_frame_register(frame, reg, memory, &saved, &count);
    if (count == 0) return 0;
    return count == 2 && saved[0].atom == DW_OP_call_frame_cfa ? -static_cast<int64_t>(saved[1].number) : -1;
  };
  if (depth_of(sampling::kPc) != 8) return std::nullopt;
  return make_rule(RuleKind::offset, cfa->number, static_cast<int64_t>(cfa->number2), depth_of(kFp),
                   depth_of(sampling::kExtra));
}

void compare_with_libdw(const std::string& path) {
  const auto file = ElfFile::open(Descriptor(open(path.c_str(), O_RDONLY | O_CLOEXEC)));
  ASSERT_TRUE(file) << path;
  const Elf64_Shdr header = file->section(".eh_frame_hdr").value();
  const Elf64_Shdr text = file->section(".text").value();
  const EhFrame tables(read_file(path).value(), header.sh_addr - header.sh_offset, header.sh_addr);
  std::string image(file->bytes());
  const std::unique_ptr<Elf, int (*)(Elf*)> elf(elf_memory(image.data(), image.size()), elf_end);
  const std::unique_ptr<Dwarf_CFI, int (*)(Dwarf_CFI*)> oracle(dwarf_getcfi_elf(elf.get()), dwarf_cfi_end);

  std::mt19937_64 random(2);
  int compared = 0;
  for (int round = 0; round < 20'000; ++round) {
    const uint64_t address = text.sh_addr + random() % text.sh_size;
    const auto function = tables.compile(address);
    Dwarf_Frame* frame = nullptr;
    ASSERT_EQ(dwarf_cfi_addrframe(oracle.get(), address, &frame) == 0, function.has_value())
        << path << " " << address;
    if (const auto expected = function ? libdw_rule(frame) : std::nullopt) {
      ASSERT_EQ(rule_at(function->rows, address - function->start), *expected) << path << " " << address;
      ++compared;
    }
    free(frame);
  }
  EXPECT_GT(compared, 17'000) << path;
}

TEST(EhFrame, AgreesWithLibdwOnRealLibraries) {
  Dl_info library{};
  for (void* function : {reinterpret_cast<void*>(&getpid), reinterpret_cast<void*>(&std::terminate)}) {
    dladdr(function, &library);
    compare_with_libdw(library.dli_fname);
  }
  const auto runtime = std::filesystem::canonical(harness::kTools + "/net10/dotnet").parent_path() /
                       "shared/Microsoft.NETCore.App";
  compare_with_libdw(std::filesystem::directory_iterator(runtime)->path() / "libcoreclr.so");
}

Bytes bytes_of(const std::vector<uint8_t>& bytes) {
  return bytes_at(reinterpret_cast<uintptr_t>(bytes.data()), bytes.size());
}

TEST(UnwindInfo, FollowsAPrologueAndFindsItsEpilogue) {
  const std::vector<uint8_t> info = {1, 6, 3, 0, 6, 0x22, 2, 0x30, 1, 0x50};
  const std::vector<uint8_t> code = {
      0x55,                          //  0  push rbp
      0x53,                          //  1  push rbx
      0x48, 0x83, 0xEC, 0x18,        //  2  sub rsp, 24
      0xE8, 0x00, 0x00, 0x00, 0xC3,  //  6  a call whose last byte reads as `ret`
      0x48, 0x83, 0xC4, 0x18,        // 11  add rsp, 24
      0x5B,                          // 15  pop rbx
      0x5D,                          // 16  pop rbp
      0xE9, 0x00, 0x10, 0x00, 0x00,  // 17  a tail call
      0xE9, 0xEB, 0xFF, 0xFF, 0xFF,  // 22  jmp 6
  };
  const std::vector<Row> rows = clr::compile_unwind_info(bytes_of(info), bytes_of(code)).rows;
  const Rule body = make_rule(RuleKind::offset, kSp, 48, 16);
  EXPECT_EQ(rule_at(rows, 0), make_rule(RuleKind::offset, kSp, 8, 0));
  EXPECT_EQ(rule_at(rows, 1), make_rule(RuleKind::offset, kSp, 16, 16));
  EXPECT_EQ(rule_at(rows, 2), make_rule(RuleKind::offset, kSp, 24, 16));
  for (const int offset : {6, 11, 22}) EXPECT_EQ(rule_at(rows, offset), body) << offset;
  EXPECT_EQ(rule_at(rows, 10, false), body);
  EXPECT_EQ(rule_at(rows, 15), make_rule(RuleKind::epilogue, kSp, 24, 16));
  EXPECT_EQ(rule_at(rows, 16), make_rule(RuleKind::epilogue, kSp, 16, 16));
  EXPECT_EQ(rule_at(rows, 17), make_rule(RuleKind::epilogue, kSp, 8, 0));
}

TEST(PerfCadence, GivesTheRateAndNeverKeepsStepWithTheTick) {
  for (const uint64_t tick : {1'000'000, 3'333'333, 4'000'000, 10'000'000}) {
    for (uint64_t rate = 1'000'000'000 / tick + 1; rate <= 20'000; ++rate) {
      const sampling::PerfCadence cadence(1'000'000'000 / rate, tick);
      const double per_tick = static_cast<double>(tick) / static_cast<double>(cadence.interrupts);
      ASSERT_GT(std::abs(per_tick - std::round(per_tick)), 0.05) << rate;
      ASSERT_NEAR((per_tick + 1) * cadence.samples / tick, 1, 0.001) << rate;
      ASSERT_NEAR(1e9 / cadence.samples / rate, 1, 0.07) << rate;
    }
  }
}

TEST(Weigher, PerfSamplesAndKernelTicksAddUpToTheClock) {
  constexpr uint64_t kPeriod = 1'000'000;
  constexpr uint64_t kTick = 4 * kPeriod;
  std::mt19937_64 random(3);
  sampling::Weigher weigher;
  uint64_t user = 0;
  uint64_t kernel = 0;
  constexpr uint64_t kSteps = 400'000;
  for (uint64_t step = 1; step <= kSteps; ++step) {
    const bool in_kernel = random() % 100 < 30;
    if (step % 4 == 0) {
      (in_kernel ? kernel : user) += weigher.timer_beside_perf(step * kPeriod, kPeriod, kTick, in_kernel);
    } else if (!in_kernel) {
      user += weigher.perf(kPeriod);
    }
  }
  EXPECT_NEAR(static_cast<double>(user + kernel) / (kSteps * kPeriod), 1, 0.001);
  EXPECT_NEAR(static_cast<double>(kernel) / (kSteps * kPeriod), 0.3, 0.005);
}

}  // namespace
}  // namespace sonde
