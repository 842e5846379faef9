#include "agent/signals.h"

#include <stdexcept>

#include "sampling/sampler.h"

namespace sonde {
namespace {

struct sigaction runtime_action;

void on_shared_signal(int signal, siginfo_t* info, void* context) {
  if (info->si_code == SI_TIMER && sampling::handle_greeting(*info, *static_cast<ucontext_t*>(context)))
    return;
  runtime_action.sa_sigaction(signal, info, context);
}

}  // namespace

int claim_sample_signal() {
  for (const int signal : {kPreferredSignal, SIGVTALRM}) {
    struct sigaction action {};
    sigaction(signal, nullptr, &action);
    if (action.sa_sigaction == sampling::on_sample_signal) return signal;
    if (action.sa_handler == SIG_DFL || (action.sa_handler == SIG_IGN && signal == kPreferredSignal)) {
      // Not SA_ONSTACK: CoreCLR leaves its alternate stack in the middle of handling a fault, and a second
      // signal there would overwrite the fault's context.
      action.sa_sigaction = sampling::on_sample_signal;
      action.sa_flags = SA_SIGINFO | SA_RESTART;
      sigfillset(&action.sa_mask);
      return sigaction(signal, &action, nullptr) == 0 ? signal : 0;
    }
    // The mark of a Go library, whose stacks are too small for a handler that does not leave them.
    if ((action.sa_flags & SA_ONSTACK) != 0) return 0;
  }
  return 0;
}

std::thread start_agent_thread(std::function<void()> work, RunsManagedCode managed) {
  sigset_t blocked;
  sigfillset(&blocked);
  if (managed == RunsManagedCode::yes) {
    for (const int signal : {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGRTMIN}) sigdelset(&blocked, signal);
  }
  // The thread inherits the mask, so it is never without it.
  struct Restore {
    ~Restore() { pthread_sigmask(SIG_SETMASK, &mask, nullptr); }
    sigset_t mask;
  } previous;
  pthread_sigmask(SIG_SETMASK, &blocked, &previous.mask);
  return std::thread([work = std::move(work)] {
    pthread_setname_np(pthread_self(), "sonde");
    work();
  });
}

void share_greeting_signal(int signal) {
  if (runtime_action.sa_sigaction != nullptr) return;
  struct sigaction action {};
  sigaction(signal, nullptr, &action);
  if ((action.sa_flags & SA_SIGINFO) == 0) throw std::runtime_error("the runtime has no activation handler");
  runtime_action = action;
  action.sa_sigaction = on_shared_signal;
  sigaction(signal, &action, nullptr);
}

}  // namespace sonde
