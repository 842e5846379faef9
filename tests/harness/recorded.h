#pragma once

// Runs scenarios under the real `sonde`, and reads the result back through it.

#include <map>
#include <memory>

#include "harness/child.h"

namespace sonde::harness {

inline const std::string kSonde = SONDE_BUILD "/bin/sonde";
inline const std::string kPrograms = SONDE_BUILD "/programs";
inline const std::string kSources = SONDE_SOURCES;
inline const std::string kTools = SONDE_BUILD "/tools";
inline const std::string kSdk = kTools + "/sdk/dotnet";

inline const std::string kNode = kTools + "/node24/bin/node";

// "Class.Method 1 2" on that major version of .NET.
Words scenario(int runtime, const std::string& arguments);

Words mono_scenario(const std::string& version, const std::string& arguments);

inline std::string node_of(int version) { return kTools + "/node" + std::to_string(version) + "/bin/node"; }
Words node_scenario(int version, const std::string& arguments, const Words& flags = {});

// Collapsed stacks, with "Scenarios." and parameter lists left out of the names unless `exact`.
class Stacks {
 public:
  explicit Stacks(const std::string& collapsed, bool exact = false);

  // In microseconds: the stacks that contain `part`, which may span frames. Every stack reads
  // ";root;...;leaf;".
  double weight(const std::string& part = "") const;
  double percent(const std::string& part, const std::string& of = "") const {
    return 100 * weight(part) / weight(of);
  }
  const std::map<std::string, double>& all() const { return weights_; }
  std::string heaviest() const;

 private:
  std::map<std::string, double> weights_;
};

struct Recorded {
  std::shared_ptr<Scratch> scratch = std::make_shared<Scratch>();
  std::string path = *scratch / "test.sonde";
  Outcome program;  // launched, `sonde` shares its outputs and its status
  std::string sonde_said;

  std::string read(const std::string& verb, const Words& options = {}) const;
  Stacks stacks(const Words& options = {}, bool exact = false) const;
};

struct Way {
  int runtime = 10;
  bool attached = false;
};

// Attached, the scenario starts its work only once it is being recorded.
Recorded run_recorded(const Words& command, bool attached, const Words& options = {}, Setup setup = {});

// Waits until sampling has begun.
std::unique_ptr<Child> attach(pid_t pid, const std::string& path, const Words& options = {});

}  // namespace sonde::harness
