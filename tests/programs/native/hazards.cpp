// The native halves of Hazards.cs.

#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <ucontext.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <stdexcept>
#include <thread>
#include <vector>

namespace {

std::atomic<int> taken[NSIG];

void spin(int count) {
  for (int i = 0; i < count; ++i) asm volatile("");
}

}  // namespace

#pragma GCC visibility push(default)
extern "C" {

// Blocks too large for malloc's per-thread cache, so that the threads are often inside its lock.
void churn_native_threads() {
  std::thread([] {
    for (int i = 0; i < 3000; ++i) {
      void* volatile block = malloc(4096 + i);
      free(block);
    }
  }).join();
}

void throw_and_catch() try { throw std::runtime_error("on purpose"); } catch (const std::runtime_error&) {
  spin(100);
}

// None of these calls is restarted after a signal. Between them the thread is busy enough to be sampled.
int count_interrupted_calls(int rounds) {
  int ends[2];
  socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends);
  const timeval timeout{0, 100};
  setsockopt(ends[0], SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof timeout);
  const int poller = epoll_create1(EPOLL_CLOEXEC);
  const timespec brief{0, 20'000};
  int interrupted = 0;
  for (int i = 0; i < rounds; ++i) {
    // Long stretches earn the thread a perf clock, and short ones take it away again.
    spin(i % 100 < 10 ? 5'000'000 : 100'000);
    pollfd readable{ends[0], POLLIN, 0};
    epoll_event event{};
    char byte = 0;
    const long results[] = {ppoll(&readable, 1, &brief, nullptr), nanosleep(&brief, nullptr),
                            i % 20 == 0 ? epoll_wait(poller, &event, 1, 1) : 0};
    for (const long result : results) interrupted += result < 0 ? 1 : 0;
    if (i % 20 == 0 && recv(ends[0], &byte, 1, 0) < 0 && errno == EINTR) ++interrupted;
  }
  for (const int fd : {ends[0], ends[1], poller}) close(fd);
  return interrupted;
}

int take_signal(int signal) {
  return std::signal(signal, [](int number) { ++taken[number]; }) == SIG_ERR ? -1 : 0;
}
int signals_taken(int signal) { return taken[signal].exchange(0); }

void block_all_signals() {
  sigset_t all;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, nullptr);
}

// A large process takes longer to fork than a sampling period.
int fork_and_wait(int megabytes) {
  const std::vector<char> ballast(static_cast<size_t>(megabytes) << 20, 1);
  int failures = 0;
  for (int i = 0; i < 10; ++i) {
    const pid_t child = fork();
    if (child == 0) spin(3'000'000), _exit(ballast.back() - 1);
    int status = -1;
    waitpid(child, &status, 0);
    failures += status != 0 ? 1 : 0;
  }
  return failures;
}

void exec_shell(const char* script) { execl("/bin/sh", "sh", "-c", script, nullptr); }

int open_until_refused() {
  int opened = 0;
  while (open("/dev/null", O_RDONLY | O_CLOEXEC) >= 0) ++opened;
  return opened;
}

void crash() { abort(); }

void run_on_coroutine_stack() {
  std::vector<char> stack(64 << 10);
  ucontext_t home;
  ucontext_t coroutine;
  getcontext(&coroutine);
  coroutine.uc_stack = {stack.data(), 0, stack.size()};
  coroutine.uc_link = &home;
  makecontext(
      &coroutine, [] { spin(1'000'000); }, 0);
  swapcontext(&home, &coroutine);
}
}
#pragma GCC visibility pop
