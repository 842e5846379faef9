#include "harness/recorded.h"

#include <cmath>
#include <sstream>

#include "binary/text.h"

namespace sonde::harness {
namespace {

std::string shortened(const std::string& stack) {
  constexpr std::string_view kNamespace = ";Scenarios.";
  std::string text;
  int depth = 0;
  for (const char c : stack) {
    if (c == '(') ++depth;
    if (depth == 0) text += c;
    if (c == ')') --depth;
    if (text.ends_with(kNamespace)) text.resize(text.size() - kNamespace.size() + 1);
  }
  return text;
}

}  // namespace

Words scenario(int runtime, const std::string& arguments) {
  return Words{kTools + "/net" + std::to_string(runtime) + "/dotnet", kPrograms + "/Scenarios.dll"} +
         split(arguments, ' ');
}

Words mono_scenario(const std::string& version, const std::string& arguments) {
  return Words{kTools + "/mono" + version + "/bin/mono", kPrograms + "/mono/OnMono.exe"} +
         split(arguments, ' ');
}

Words node_scenario(int version, const std::string& arguments, const Words& flags) {
  return Words{node_of(version), "--expose-gc"} + flags +
         Words{kSources + "/tests/programs/node/scenarios.cjs"} + split(arguments, ' ') +
         Words{SONDE_BUILD "/lib"};
}

Stacks::Stacks(const std::string& collapsed, bool exact) {
  std::istringstream lines(collapsed);
  for (std::string line; std::getline(lines, line);) {
    const size_t space = line.rfind(' ');
    const std::string stack = ";" + line.substr(0, space) + ";";
    weights_[exact ? stack : shortened(stack)] += std::stod(line.substr(space));
  }
}

double Stacks::weight(const std::string& part) const {
  double sum = 0;
  for (const auto& [stack, weight] : weights_) sum += stack.find(part) != std::string::npos ? weight : 0;
  return sum;
}

std::string Stacks::heaviest() const {
  std::multimap<double, std::string, std::greater<>> ranked;
  for (const auto& [stack, weight] : weights_) ranked.emplace(weight, stack);
  std::string text;
  for (const auto& [weight, stack] : ranked) {
    if (text.size() < 6000)
      text += std::to_string(std::lround(weight)) + " " +
              stack.substr(std::max<size_t>(stack.size(), 600) - 600) + "\n";
  }
  return text;
}

std::string Recorded::read(const std::string& verb, const Words& options) const {
  return must_run(Words{kSonde, verb, path} + options).out;
}

Stacks Recorded::stacks(const Words& options, bool exact) const {
  return Stacks(read("export", Words{"--format", "collapsed", "-o", "-"} + options), exact);
}

std::unique_ptr<Child> attach(pid_t pid, const std::string& path, const Words& options) {
  auto sonde =
      std::make_unique<Child>(Words{kSonde, "record", "-o", path, "--pid", std::to_string(pid)} + options);
  sonde->await_text("Recording ");
  return sonde;
}

Recorded run_recorded(const Words& command, bool attached, const Words& options, Setup setup) {
  Recorded recorded;
  // A crash leaves the runtime's sockets behind.
  setup.environment.push_back("TMPDIR=" + recorded.scratch->path().string());
  if (!attached) {
    recorded.program =
        run(Words{kSonde, "record", "-o", recorded.path} + options + Words{"--"} + command, setup);
    recorded.sonde_said = recorded.program.err;
    return recorded;
  }
  setup.environment.emplace_back("WAIT_FOR_ATTACH=1");
  Child program(command, setup);
  program.await_text("ready\n");
  const auto sonde = attach(program.pid(), recorded.path, options);
  program.send("\n");
  recorded.program = program.wait();
  recorded.program.out.erase(recorded.program.out.find("ready\n"), 6);
  recorded.sonde_said = sonde->wait().err;
  return recorded;
}

}  // namespace sonde::harness
