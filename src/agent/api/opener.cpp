#include "agent/api/opener.h"

#include <dlfcn.h>

#include <climits>
#include <future>

#include "agent/signals.h"
#include "recording/api_failure.h"
#include "runtimes/coreclr/self_attach.h"
#include "runtimes/native/native.h"

namespace sonde::api {
namespace {

std::atomic<Opener> the_opener{nullptr};

std::shared_ptr<Session> open(const SessionRequest& request) {
  if (the_opener == nullptr) clr::attach_to_own_runtime();
  if (the_opener != nullptr) return the_opener.load()(request);
  if (dlsym(RTLD_DEFAULT, "mono_profiler_create") != nullptr)
    throw Failure(
        SONDE_ERROR_UNSUPPORTED,
        "Mono can load a profiler only as it starts; run it with LD_PRELOAD=" + own_library() + ".");
  return Session::open(request, std::make_shared<Native>(), true);
}

}  // namespace

void set_opener(Opener opener) { the_opener = opener; }

// The caller may be a managed thread, on which the runtime refuses most of what a profiler asks.
std::shared_ptr<Session> start_own_session(const SessionRequest& request) {
  std::packaged_task<std::shared_ptr<Session>()> task([&] { return open(request); });
  start_agent_thread(std::ref(task), RunsManagedCode::yes).join();
  auto session = task.get_future().get();
  session->start();
  return session;
}

std::string own_library() {
  Dl_info self{};
  if (dladdr(reinterpret_cast<void*>(own_library), &self) == 0) return {};
  char resolved[PATH_MAX];
  return realpath(self.dli_fname, resolved) != nullptr ? resolved : self.dli_fname;
}

}  // namespace sonde::api
