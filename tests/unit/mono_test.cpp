// Mono's names, and the rules that follow from its prologues.

#include <gmock/gmock.h>

#include <random>

#include "runtimes/mono/frames.h"
#include "runtimes/mono/spelling.h"
#include "sampling/unwinder.h"

namespace sonde::mono {
namespace {

using namespace std::string_literals;
using sampling::kFp;
using sampling::kPc;
using sampling::kSp;

TEST(MonoNames, ReadAsOnDotnet) {
  EXPECT_EQ(
      spell_type("System.Collections.Generic.Dictionary`2/Entry<string, A.B`1<single[,]>>[]", Qualify::yes),
      "System.Collections.Generic.Dictionary<string, B<float[,]>>.Entry[]");
  const MethodText text("(wrapper delegate-invoke) A.Box`1/<>c<T_REF>:<Open>b__0<int16, A.B/C> ");
  EXPECT_EQ(text.wrapper, "delegate-invoke");
  EXPECT_EQ(text.name, "<Open>b__0");
  EXPECT_THAT(text.type_arguments, testing::ElementsAre(""));
  EXPECT_THAT(text.method_arguments, testing::ElementsAre("short", "B.C"));
}

TEST(MonoNames, AnyTextGivesANameInProportion) {
  constexpr std::string_view kAlphabet = "<<>>,[]`12/.:aT_ ()*";
  std::mt19937 random(9);
  for (int round = 0; round < 50'000; ++round) {
    std::string text(random() % 24, ' ');
    for (char& c : text) c = kAlphabet[random() % kAlphabet.size()];
    ASSERT_LE(spell_type(text, Qualify::yes).size(), 3 * text.size()) << text;
    ASSERT_LE(MethodText(text).name.size(), text.size()) << text;
  }
}

// sub rsp, N; mov [rsp], rbx; mov [rsp + 8], rbp; nop; add rsp, N; ret
TEST(MonoFrames, AFrameOfAnySizeUnwindsFromEachInstruction) {
  for (const uint32_t size : {24U, 120U, 136U, 3000U}) {
    const auto with_size = [&](char operation) {
      std::string bytes{'\x48', size < 128 ? '\x83' : '\x81', operation};
      size < 128 ? append_raw(bytes, static_cast<uint8_t>(size)) : append_raw(bytes, size);
      return bytes;
    };
    const std::string code =
        with_size('\xEC') + "\x48\x89\x1C\x24\x48\x89\x6C\x24\x08\x90" + with_size('\xC4') + "\xC3"s;
    const std::vector<Row> rows = rows_of(code);
    std::vector<uint64_t> stack(size / 8 + 1);
    stack.back() = 0xCA11;
    stack[1] = 0xF9;
    const auto low = reinterpret_cast<uintptr_t>(stack.data());
    const size_t prologue = with_size('\xEC').size();
    for (const size_t at :
         {size_t{0}, prologue, prologue + 4, prologue + 9, prologue + 10, code.size() - 1}) {
      const bool framed = at != 0 && at != code.size() - 1;
      sampling::Registers registers{.interrupted = true};
      registers.value[kSp] = framed ? low : low + size;
      registers.value[kFp] = framed && at >= prologue + 9 ? 0xBAD : 0xF9;
      const Rule rule =
          sampling::FunctionRules{0, UINT32_MAX, static_cast<uint32_t>(rows.size()), rows.data()}.at(at,
                                                                                                     true);
      ASSERT_TRUE(sampling::step(rule, registers, sampling::StackRange::live(low, low + size + 8)))
          << size << " " << at;
      EXPECT_EQ(registers.value[kPc], 0xCA11) << size << " " << at;
      EXPECT_EQ(registers.value[kFp], 0xF9) << size << " " << at;
    }
  }
}

TEST(MonoFrames, AnyCodeGivesRowsInOrder) {
  const std::string parts[] = {"\x55\x48\x8B\xEC",
                               "\x48\x83\xEC\x18",
                               "\x48\x81\xEC",
                               "\x48\x83\xC4\x18",
                               "\x48\x89\x6C\x24",
                               "\xC9",
                               "\xC3",
                               "\x49\xBB",
                               "\xFF"};
  std::mt19937 random(9);
  for (int round = 0; round < 50'000; ++round) {
    std::string code;
    for (uint32_t count = random() % 12; count > 0; --count) code += parts[random() % std::size(parts)];
    ASSERT_TRUE(std::ranges::is_sorted(rows_of(code), {}, &Row::offset)) << round;
  }
}

}  // namespace
}  // namespace sonde::mono
