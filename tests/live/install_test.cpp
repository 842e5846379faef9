// Each package does the main job away from the checkout.

#include "live/live.h"

namespace sonde::harness {
namespace {

const std::string kPackages = SONDE_BUILD "/packages/";

void expect_it_profiles(const std::string& sonde, const Scratch& scratch) {
  const Words programs[] = {scenario(10, "Splits.SixtyForty 250"),
                            mono_scenario("6.8", "OnMono.Split 100 20"), node_scenario(24, "split 100")};
  for (const Words& program : programs) {
    must_run(Words{sonde, "record", "-o", "a.sonde", "--"} + program, {.folder = scratch.path()});
    EXPECT_THAT(must_run({sonde, "report", "a.sonde"}, {.folder = scratch.path()}).out,
                ContainsRegex("Scenarios\\.(Splits|OnMono)\\.| spin \\("));
  }
}

TEST(Install, TheTarball) {
  const Scratch scratch;
  must_run({"tar", "-xf", kPackages + "sonde-" SONDE_VERSION "-linux-x64.tar.gz", "--strip-components=1",
            "-C", scratch.path()});
  expect_it_profiles(scratch / "bin/sonde", scratch);
}

TEST(Install, TheDebianPackageWithItsManualAndCompletions) {
  const Scratch scratch;
  must_run({"dpkg-deb", "--extract", kPackages + "sonde_" SONDE_VERSION "_amd64.deb", scratch.path()});
  expect_it_profiles(scratch / "usr/bin/sonde", scratch);
  const Outcome manual = must_run({"man", "--warnings", "-l", scratch / "usr/share/man/man1/sonde.1"});
  EXPECT_EQ(manual.err, "");
  EXPECT_THAT(manual.out,
              testing::AllOf(HasSubstr("sonde record -- dotnet app.dll"), HasSubstr("--rotate TIME")));
  const auto completed = [&](const Words& typed) {
    return must_run(
               Words{"bash", "-c",
                     R"(source "$0"; COMP_WORDS=(sonde "$@") COMP_CWORD=$#; _sonde; echo "${COMPREPLY[*]}")",
                     scratch / "usr/share/bash-completion/completions/sonde"} +
               typed)
        .out;
  };
  EXPECT_EQ(completed({"re"}), "record report\n");
  EXPECT_EQ(completed({"record", "--con"}), "--continuous\n");
  EXPECT_EQ(completed({"export", "--format", "c"}), "collapsed cpuprofile\n");
}

TEST(Install, WithCMake) {
  const Scratch scratch;
  must_run({"cmake", "--install", SONDE_BUILD, "--prefix", scratch / "with space"});
  expect_it_profiles(scratch / "with space/bin/sonde", scratch);
}

TEST(Install, TheDotnetTool) {
  const Scratch scratch;
  put_file(scratch / "nuget.config", "<configuration><packageSources><clear /><add key='here' value='" +
                                         kPackages + "' /></packageSources></configuration>");
  setenv("DOTNET_ROOT", fs::canonical(kSdk).parent_path().c_str(), 1);
  must_run({kSdk, "tool", "install", "Sonde.Tool", "--tool-path", "tools", "--configfile", "nuget.config"},
           {{"NUGET_PACKAGES=" + scratch / "cache"}, scratch.path()});
  expect_it_profiles(scratch / "tools/sonde", scratch);
}

TEST(Install, TheNpmPackageWithItsTypes) {
  const Scratch scratch;
  const harness::Setup there{{"PATH=" + kTools + "/node24/bin:/usr/bin:/bin"}, scratch.path()};
  put_file(scratch / "package.json", "{}");
  must_run({"env", "npm", "install", "--offline", "--no-audit",
            kPackages + "sonde-profiler-" SONDE_VERSION ".tgz"},
           there);
  put_file(scratch / "app.mts", R"(import { start, stop } from "sonde-profiler";
    function busy(): void { for (const end = Date.now() + 100; Date.now() < end; ); }
    start({ interval: 1000 });
    busy();
    console.log(stop().nodes.some((node) => node.callFrame.functionName === "busy"));)");
  must_run({kNode, kSources + "/node_modules/typescript/lib/tsc.js", "--strict", "--skipLibCheck", "--module",
            "node16", "app.mts"},
           there);
  EXPECT_EQ(must_run({kNode, "app.mjs"}, there).out, "true\n");
  // The command's own copy of the agent then serves the package too.
  EXPECT_EQ(must_run({kSonde, "record", "--paused", "--", kNode, "app.mjs"}, there).out, "true\n");
}

}  // namespace
}  // namespace sonde::harness
