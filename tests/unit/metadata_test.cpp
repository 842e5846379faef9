// The readers of assemblies and PDBs, on real ones.

#include <fmt/core.h>
#include <gmock/gmock.h>

#include "binary/files.h"
#include "harness/recorded.h"
#include "metadata/il_calls.h"
#include "metadata/method_names.h"
#include "metadata/pe_image.h"
#include "symbols/portable_pdb.h"

namespace sonde {
namespace {

using namespace harness;

// The assemblies of the SDK that carry their PDB inside, and our own.
std::vector<fs::path> assemblies_with_pdbs() {
  constexpr size_t kEnough = 14;
  std::vector<fs::path> found{kPrograms + "/Scenarios.dll", kPrograms + "/Red.dll"};
  std::set<fs::path> candidates;
  for (const auto& entry : fs::recursive_directory_iterator(fs::canonical(kSdk).parent_path() / "sdk")) {
    if (entry.path().extension() == ".dll" && entry.file_size() > 100'000) candidates.insert(entry);
  }
  for (const fs::path& path : candidates) {
    if (found.size() < kEnough && read_file(path).value().find("MPDB") != std::string::npos)
      found.push_back(path);
  }
  return found;
}

TEST(PortablePdb, AgreesWithSystemReflectionMetadata) {
  size_t points = 0;
  for (fs::path path : assemblies_with_pdbs()) {
    Child oracle(scenario(10, "Oracles.SequencePoints"));
    oracle.send(path.string() + "\n");
    const std::string expected = oracle.wait().out;
    if (expected == "done\n") continue;

    const std::string assembly = read_file(path).value();
    const PeImage image(assembly, PeImage::Layout::file);
    const PeImage::DebugInfo debug = image.debug_info();
    const PortablePdb pdb(debug.embedded_pdb.empty() ? read_file(path.replace_extension(".pdb")).value()
                                                     : PortablePdb::inflate(debug.embedded_pdb));
    EXPECT_EQ(pdb.id(), debug.pdb_id);
    std::string actual;
    for (uint32_t row = 1; row <= Tables(image.metadata()).row_count(TableId::method_def); ++row) {
      for (const auto& point : pdb.sequence_points(make_token(TableId::method_def, row))) {
        actual +=
            fmt::format("{} {} {} {}\n", row, point.il_offset, point.line, pdb.document_path(point.document));
        ++points;
      }
    }
    EXPECT_TRUE(actual + "done\n" == expected) << path;
  }
  EXPECT_GT(points, 10'000);
}

std::string core_library() {
  const fs::path runtimes =
      fs::canonical(kTools + "/net10/dotnet").parent_path() / "shared/Microsoft.NETCore.App";
  return read_file(fs::directory_iterator(runtimes)->path() / "System.Private.CoreLib.dll").value();
}

// One wrong operand size would put the reader out of step, and it would then meet tokens that name nothing.
TEST(IlCalls, EveryCallInTheCoreLibraryNamesAMethod) {
  const std::string file = core_library();
  const PeImage image(file, PeImage::Layout::file);
  const ImageMetadata metadata(image.metadata());
  int count = 0;
  for (uint32_t token = make_token(TableId::method_def, 1); metadata.has(token); ++token) {
    if (metadata.body_rva(token) == 0) continue;
    for (const IlCall& call : find_calls(image.at(metadata.body_rva(token)))) {
      ASSERT_THAT(table_of(call.token),
                  testing::AnyOf(TableId::method_def, TableId::member_ref, TableId::method_spec))
          << token;
      ASSERT_NE(metadata.callee_name(call.token), "");
      ++count;
    }
  }
  EXPECT_GT(count, 100'000);
}

TEST(MethodNames, EveryMethodOfTheCoreLibraryHasOne) {
  const std::string file = core_library();
  const ImageMetadata metadata(PeImage(file, PeImage::Layout::file).metadata());
  std::map<std::string, int> names;
  int count = 0;
  int state_machines = 0;
  for (uint32_t token = make_token(TableId::method_def, 1); metadata.has(token); ++token) {
    const MethodName name = method_name(metadata, token, {}, {});
    EXPECT_THAT(name.text, testing::Not(testing::ContainsRegex(">[bdg]__")));
    const bool generated = metadata.type(metadata.method(token).type).name.find(">d") != std::string::npos;
    state_machines += name.state_machine ? 1 : 0;
    if (!generated) ++names[name.text], ++count;
  }
  EXPECT_GT(state_machines, 50);
  EXPECT_EQ(names["System.Collections.Generic.Dictionary<TKey, TValue>.TryGetValue(TKey, ref TValue)"], 1);
  EXPECT_EQ(names["System.Decimal.op_Explicit(decimal) to int"], 1);
  EXPECT_EQ(names["System.String.Join(string, IEnumerable<string>)"], 1);
  // Overloads stay apart. Only local functions of one name in different blocks may not.
  EXPECT_GT(static_cast<double>(names.size()), 0.999 * count);
}

}  // namespace
}  // namespace sonde
