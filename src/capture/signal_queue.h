#pragma once

#include <sys/signalfd.h>

#include <csignal>
#include <optional>

#include "binary/descriptor.h"

namespace sonde {

// Turns the signals that would end `sonde record` into something to poll, so that it ends the recording
// first.
class SignalQueue {
 public:
  // Those that mean nothing to Sonde itself are caught only to be passed on to a command.
  explicit SignalQueue(bool for_command = false) {
    sigset_t caught;
    sigemptyset(&caught);
    for (const int signal : {SIGCHLD, SIGINT, SIGTERM, SIGHUP, SIGQUIT, SIGUSR1, SIGUSR2})
      sigaddset(&caught, signal);
    for (int signal = SIGRTMIN; for_command && signal <= SIGRTMAX; ++signal) sigaddset(&caught, signal);
    for (const int signal : {SIGWINCH, SIGALRM, SIGPWR}) {
      if (for_command) sigaddset(&caught, signal);
    }
    queue_ = Descriptor(signalfd(-1, &caught, SFD_CLOEXEC | SFD_NONBLOCK));
    // Blocked, these two become errors from write.
    sigaddset(&caught, SIGPIPE);
    sigaddset(&caught, SIGXFSZ);
    sigprocmask(SIG_BLOCK, &caught, &inherited_mask_);
    inherited_child_handler_ = signal(SIGCHLD, SIG_DFL);
  }

  int fd() const { return queue_.get(); }

  std::optional<signalfd_siginfo> next() const {
    signalfd_siginfo info{};
    return read(fd(), &info, sizeof info) == sizeof info ? std::optional(info) : std::nullopt;
  }

  // For a child that is about to exec, which must start as if Sonde were not there.
  void restore() const {
    signal(SIGCHLD, inherited_child_handler_);
    sigprocmask(SIG_SETMASK, &inherited_mask_, nullptr);
  }

 private:
  Descriptor queue_;
  sigset_t inherited_mask_{};
  sighandler_t inherited_child_handler_;
};

}  // namespace sonde
