#pragma once

#include <sys/resource.h>

#include <chrono>
#include <filesystem>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "binary/descriptor.h"

namespace sonde::harness {

using namespace std::chrono_literals;
namespace fs = std::filesystem;
using Words = std::vector<std::string>;
using Clock = std::chrono::steady_clock;

Words operator+(Words first, const Words& second);
double seconds_since(Clock::time_point start);
// Polls, and returns false if the time runs out.
bool eventually(const std::function<bool()>& condition, Clock::duration patience = 30s);
// The number that follows `label` in `text`, ignoring thousands separators. Throws if there is none.
double number_after(const std::string& text, const std::string& label);
void put_file(const fs::path& path, std::string_view contents);

struct Outcome {
  int status = 0;  // 128 + N for signal N
  std::string out;
  std::string err;
  double seconds = 0;
  double cpu_seconds = 0;  // with those of its children
  long peak_kilobytes = 0;
};

struct Setup {
  Words environment;  // "NAME=value"
  fs::path folder;
  std::function<void()> before_exec;
};

// A process in a group of its own, all of which is killed when this goes. A wait that times out throws.
class Child {
 public:
  explicit Child(const Words& command, const Setup& setup = {});
  Child(const Child&) = delete;
  Child& operator=(const Child&) = delete;
  ~Child();

  pid_t pid() const { return pid_; }
  std::string out() const;
  std::string err() const;
  void await_text(const std::string& text) const;
  void send(std::string_view input) const;
  void signal(int number) const;
  bool running() const;
  // Closes its input first.
  Outcome wait(Clock::duration patience = 120s);

 private:
  std::string name_;
  Clock::time_point start_ = Clock::now();
  Descriptor input_;
  Descriptor out_;
  Descriptor err_;
  pid_t pid_;
  bool reaped_ = false;
};

Outcome run(const Words& command, const Setup& setup = {});
// Throws unless it exits with 0.
Outcome must_run(const Words& command, const Setup& setup = {});
// Follows first children down from `pid` to the process that runs `program`.
pid_t descendant(pid_t pid, const std::string& program);

// What a process holds, from /proc.
struct Holdings {
  long threads;
  long descriptors;
  long timers;
  long mappings;
  long private_kilobytes;

  static Holdings of(pid_t pid);
};

// A folder that is removed with all that is in it.
class Scratch {
 public:
  Scratch();
  Scratch(const Scratch&) = delete;
  Scratch& operator=(const Scratch&) = delete;
  ~Scratch();
  const fs::path& path() const { return path_; }
  std::string operator/(const std::string& name) const { return path_ / name; }

 private:
  fs::path path_;
};

}  // namespace sonde::harness
