// The C API's entry points. Most pass straight on to libsonde-profile.so, so that a program which is only
// being recorded never loads that.

#include "agent/api/calls.h"

#include <dlfcn.h>

#include <bit>

#include "agent/api/opener.h"

namespace sonde::api {
namespace {

using Owner = AgentControl::Owner;

thread_local char last_error[512];

std::shared_ptr<Session> session_by(uint64_t id) {
  auto session = Session::current();
  return session && session->id() == id ? session : nullptr;
}

sonde_status begin(uint32_t events, uint32_t rate, uint32_t wall_rate, AgentControl::Tap tap, Owner* owner,
                   uint64_t* id) {
  return call([&] {
    auto session = Session::current();
    *owner = !session ? Owner::caller : session->request().paused ? Owner::paused_command : Owner::command;
    if (!session)
      session = start_own_session({.events = events & kAllEvents,
                                   .rate = rate,
                                   .wall_rate = wall_rate,
                                   .counter_interval = (events & SONDE_EVENT_COUNTERS) != 0 ? 1000U : 0});
    if (const uint32_t lacking = events & kAllEvents & ~session->request().events;
        lacking != 0 && *owner == Owner::caller) {
      session->stop_and_wait();
      throw Failure(SONDE_ERROR_UNSUPPORTED, "this runtime cannot record " +
                                                 std::string(kEventNames[std::countr_zero(lacking)]) +
                                                 "; leave it out.");
    }
    *id = session->id();
    if (*owner != Owner::command) session->set_tap(tap);
  });
}

const AgentControl kControl{
    .version = SONDE_VERSION,
    .begin = begin,
    .set_paused =
        [](uint64_t id, bool paused) {
          if (const auto session = session_by(id)) session->set_paused(paused);
        },
    .flush =
        [](uint64_t id) {
          if (const auto session = session_by(id)) session->catch_up();
        },
    .end =
        [](uint64_t id) {
          if (const auto session = session_by(id)) session->stop_and_wait();
        },
    .fail = fail,
    .last_error = sonde_last_error,
};

void* load_library() {
  constexpr const char* kName = "libsonde-profile.so";
  const std::string agent = own_library();
  // One that is loaded already comes first: the agent's own folder may have been an attach's, which is gone.
  void* library = dlopen(kName, RTLD_NOW | RTLD_NOLOAD);
  if (library == nullptr) library = dlopen((agent.substr(0, agent.rfind('/') + 1) + kName).c_str(), RTLD_NOW);
  const auto join = library != nullptr ? reinterpret_cast<JoinAgent>(dlsym(library, kJoinAgent)) : nullptr;
  if (join == nullptr || !join(&kControl))
    throw Failure(SONDE_ERROR_INTERNAL,
                  "libsonde-profile.so is missing or from another release; keep it beside " + agent + ".");
  return library;
}

void* library_function(const char* name) {
  static void* const library = load_library();
  return dlsym(library, name);
}

template <auto Function, class... Arguments>
sonde_status pass_on(const char* name, Arguments... arguments) {
  sonde_status status = SONDE_OK;
  const sonde_status reached = call([&] {
    static const auto function = reinterpret_cast<decltype(Function)>(library_function(name));
    status = function(arguments...);
  });
  return reached != SONDE_OK ? reached : status;
}

}  // namespace

sonde_status fail(sonde_status status, const char* message) {
  std::snprintf(last_error, sizeof last_error, "%s", message);
  return status;
}

}  // namespace sonde::api

#define SONDE_PASS_ON(name, parameters, ...) \
  sonde_status name parameters { return sonde::api::pass_on<name>(#name __VA_OPT__(, ) __VA_ARGS__); }

SONDE_PASS_ON(sonde_start, (const sonde_options* options), options)
SONDE_PASS_ON(sonde_pause, ())
SONDE_PASS_ON(sonde_resume, ())
SONDE_PASS_ON(sonde_snapshot, (sonde_profile * *profile), profile)
SONDE_PASS_ON(sonde_stop, (sonde_profile * *profile), profile)
SONDE_PASS_ON(sonde_stop_to_file, (const char* path, const char* format), path, format)
SONDE_PASS_ON(sonde_profile_tree, (sonde_profile * profile, uint32_t event, const sonde_tree** tree), profile,
              event, tree)
SONDE_PASS_ON(sonde_profile_save,
              (sonde_profile * profile, const char* path, const char* format, uint32_t event), profile, path,
              format, event)
SONDE_PASS_ON(sonde_profile_export,
              (sonde_profile * profile, const char* format, uint32_t event, const char** bytes, size_t* size),
              profile, format, event, bytes, size)
SONDE_PASS_ON(sonde_complete_segment, ())
SONDE_PASS_ON(sonde_take_segment, (sonde_segment * segment), segment)
SONDE_PASS_ON(sonde_hand_back_segment, (uint64_t id), id)
SONDE_PASS_ON(sonde_get_thread, (uint32_t id, sonde_thread* thread, char* name, size_t* size), id, thread,
              name, size)
SONDE_PASS_ON(sonde_get_domain, (uint32_t id, uint32_t* process_id, char* name, size_t* size), id, process_id,
              name, size)
SONDE_PASS_ON(sonde_get_frame,
              (sonde_frame frame, sonde_frame_part part, uint32_t* line, char* text, size_t* size), frame,
              part, line, text, size)
SONDE_PASS_ON(sonde_get_label, (uint32_t labels, const char* key, char* value, size_t* size), labels, key,
              value, size)

void sonde_profile_free(sonde_profile* profile) {
  sonde::api::call([&] {
    if (profile != nullptr)
      reinterpret_cast<decltype(&sonde_profile_free)>(sonde::api::library_function("sonde_profile_free"))(
          profile);
  });
}

const char* sonde_last_error() { return sonde::api::last_error; }
