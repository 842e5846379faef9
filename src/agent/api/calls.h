#pragma once

#include "agent/session.h"
#include "recording/api_failure.h"

namespace sonde::api {

sonde_status fail(sonde_status status, const char* message);

// The edge of each of the agent's own API functions.
template <class Work>
sonde_status call(Work work) noexcept {
  if (Session::process_is_ending())
    return fail(SONDE_ERROR_SHUT_DOWN,
                "the runtime has shut down, or this is a forked child; stop the profile sooner.");
  return guard(fail, work);
}

}  // namespace sonde::api
