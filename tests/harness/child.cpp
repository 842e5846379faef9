#include "harness/child.h"

#include <fcntl.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include <algorithm>
#include <csignal>
#include <fstream>
#include <sstream>
#include <thread>

#include "binary/files.h"

namespace sonde::harness {
namespace {

std::string proc_file(pid_t pid, const std::string& name) {
  return read_file("/proc/" + std::to_string(pid) + "/" + name).value_or("");
}

std::string contents(const Descriptor& file) {
  return proc_file(getpid(), "fd/" + std::to_string(file.get()));
}

// Appending keeps the writes of several processes apart.
Descriptor capture_file() {
  Descriptor file(memfd_create("output", MFD_CLOEXEC));
  fcntl(file.get(), F_SETFL, O_APPEND);
  return file;
}

double to_seconds(timeval time) {
  return static_cast<double>(time.tv_sec) + static_cast<double>(time.tv_usec) / 1e6;
}

}  // namespace

Words operator+(Words first, const Words& second) {
  first.insert(first.end(), second.begin(), second.end());
  return first;
}

double seconds_since(Clock::time_point start) {
  return std::chrono::duration<double>(Clock::now() - start).count();
}

bool eventually(const std::function<bool()>& condition, Clock::duration patience) {
  for (const auto deadline = Clock::now() + patience; !condition(); std::this_thread::sleep_for(2ms)) {
    if (Clock::now() > deadline) return false;
  }
  return true;
}

double number_after(const std::string& text, const std::string& label) {
  const size_t at = text.find(label);
  if (at == std::string::npos) throw std::runtime_error("no \"" + label + "\" in:\n" + text);
  std::string number = text.substr(at + label.size(), 120);
  std::erase(number, ',');
  return std::stod(number);
}

void put_file(const fs::path& path, std::string_view contents) {
  std::ofstream(path, std::ios::binary) << contents;
}

Child::Child(const Words& command, const Setup& setup) : out_(capture_file()), err_(capture_file()) {
  std::vector<char*> arguments;
  for (const std::string& word : command) {
    arguments.push_back(const_cast<char*>(word.c_str()));
    name_ += word + " ";
  }
  arguments.push_back(nullptr);
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
  const Descriptor their_input(ends[0]);
  input_ = Descriptor(ends[1]);
  pid_ = fork();
  if (pid_ < 0) throw std::runtime_error("cannot fork");
  if (pid_ > 0) return;

  setpgid(0, 0);
  ::signal(SIGINT, SIG_DFL);  // a shell ignores it in a background job
  dup2(their_input.get(), STDIN_FILENO);
  dup2(out_.get(), STDOUT_FILENO);
  dup2(err_.get(), STDERR_FILENO);
  const rlimit no_core{0, 0};
  setrlimit(RLIMIT_CORE, &no_core);
  for (const std::string& setting : setup.environment) putenv(const_cast<char*>(setting.c_str()));
  if (!setup.folder.empty()) fs::current_path(setup.folder);
  if (setup.before_exec) setup.before_exec();
  execvp(arguments[0], arguments.data());
  _exit(127);
}

Child::~Child() {
  if (!reaped_) signal(SIGKILL);
  kill(-pid_, SIGKILL);
  if (!reaped_) waitpid(pid_, nullptr, 0);
}

std::string Child::out() const { return contents(out_); }
std::string Child::err() const { return contents(err_); }
void Child::send(std::string_view input) const {
  ::send(input_.get(), input.data(), input.size(), MSG_NOSIGNAL);
}
void Child::signal(int number) const { kill(pid_, number); }

bool Child::running() const {
  siginfo_t info{};
  return !reaped_ && waitid(P_PID, pid_, &info, WEXITED | WNOHANG | WNOWAIT) == 0 && info.si_pid == 0;
}

void Child::await_text(const std::string& text) const {
  const auto printed = [&] { return (out() + err()).find(text) != std::string::npos; };
  if (!eventually([&] { return printed() || !running(); }) || !printed()) {
    throw std::runtime_error(name_ + "did not print \"" + text + "\":\n" + out() + err());
  }
}

// Of a process of the harness's own, whose id is still held, and of its descendants.
static std::string native_stacks(pid_t pid) {
  const std::string id = std::to_string(pid);
  std::string stacks = run({"timeout", "60", "gdb", "-batch", "-p", id, "-ex", "thread apply all bt 16"}).out;
  std::istringstream children(proc_file(pid, "task/" + id + "/children"));
  for (pid_t child = 0; children >> child;) stacks += native_stacks(child);
  return stacks;
}

Outcome Child::wait(Clock::duration patience) {
  input_ = Descriptor();
  const Descriptor process(static_cast<int>(syscall(SYS_pidfd_open, pid_, 0)));
  pollfd ended{process.get(), POLLIN, 0};
  if (poll(&ended, 1, static_cast<int>(patience / 1ms)) != 1)
    throw std::runtime_error(name_ + "hangs:\n" + out() + err() + native_stacks(pid_));
  int status = 0;
  rusage usage{};
  wait4(pid_, &status, 0, &usage);
  reaped_ = true;
  const double seconds = seconds_since(start_);
  return {WIFSIGNALED(status) ? 128 + WTERMSIG(status) : WEXITSTATUS(status),
          out(),
          err(),
          seconds,
          to_seconds(usage.ru_utime) + to_seconds(usage.ru_stime),
          usage.ru_maxrss};
}

Outcome run(const Words& command, const Setup& setup) { return Child(command, setup).wait(300s); }

Outcome must_run(const Words& command, const Setup& setup) {
  Outcome outcome = run(command, setup);
  if (outcome.status != 0) {
    throw std::runtime_error(command[0] + " exited with " + std::to_string(outcome.status) + ":\n" +
                             outcome.out + outcome.err);
  }
  return outcome;
}

pid_t descendant(pid_t pid, const std::string& program) {
  while (proc_file(pid, "comm") != program + "\n")
    pid = std::stoi(proc_file(pid, "task/" + std::to_string(pid) + "/children"));
  return pid;
}

Holdings Holdings::of(pid_t pid) {
  const std::string status = proc_file(pid, "status");
  return {.threads = std::stol(status_field(status, "Threads")),
          .descriptors = std::distance(fs::directory_iterator("/proc/" + std::to_string(pid) + "/fd"), {}),
          .timers = std::ranges::count(proc_file(pid, "timers"), '\n') / 4,
          .mappings = std::ranges::count(proc_file(pid, "maps"), '\n'),
          .private_kilobytes = std::stol(status_field(status, "RssAnon"))};
}

Scratch::Scratch() {
  std::string pattern = "/tmp/sonde-test-XXXXXX";
  if (mkdtemp(pattern.data()) == nullptr) throw std::runtime_error("cannot make a scratch folder");
  path_ = pattern;
}

Scratch::~Scratch() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

}  // namespace sonde::harness
