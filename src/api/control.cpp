// Starting and stopping, and the library's side of the C API.

#include <chrono>

#include "api/journal.h"
#include "api/profile.h"
#include "api/stream.h"
#include "recording/agent_control.h"
#include "recording/api_failure.h"

namespace sonde::api {
namespace {

using Owner = AgentControl::Owner;

const AgentControl* agent = nullptr;

// Never destroyed, because threads call in while the process exits.
struct State {
  std::mutex control;  // held through each start, stop and pause, and taken first
  bool started = false;
  bool paused = false;
  Owner owner = Owner::caller;
  uint64_t session = 0;
  uint64_t start_time = 0;

  std::mutex output;
  Journal journal;
  std::shared_ptr<Stream> stream;                        // of the last start
  std::vector<std::shared_ptr<Stream>> earlier_streams;  // whose segments have yet to come back
};

State& state() {
  static auto& the_state = *new State;
  return the_state;
}

uint64_t now() {
  using namespace std::chrono;
  return duration_cast<microseconds>(system_clock::now().time_since_epoch()).count();
}

void tap(const char* records, size_t size) {
  guard(agent->fail, [&] {
    const std::lock_guard lock(state().output);
    // A session that is the command's may be streamed from a later start, which will need its names.
    if (!state().stream || state().owner != Owner::caller) state().journal.add({records, size});
    if (state().stream) state().stream->add({records, size});
  });
}

sonde_options checked(const sonde_options* given) {
  constexpr sonde_options kDefaults = SONDE_DEFAULT_OPTIONS;
  if (given == nullptr) return kDefaults;
  if (given->size < sizeof kDefaults)
    throw Failure(SONDE_ERROR_BAD_ARGUMENT, "the options' size is wrong; start from SONDE_DEFAULT_OPTIONS.");
  if (given->interval < 50 || given->interval > 1'000'000)
    throw Failure(SONDE_ERROR_BAD_INTERVAL, "the interval is " + std::to_string(given->interval) +
                                                " microseconds; give one from 50 to 1,000,000.");
  if (given->events == 0 || (given->events & ~(kAllEvents | SONDE_EVENT_COUNTERS)) != 0)
    throw Failure(SONDE_ERROR_BAD_ARGUMENT, "the events are not one or more of sonde_event.");
  if (given->segments == 1 || given->segments > 1024)
    throw Failure(SONDE_ERROR_BAD_ARGUMENT, "stream through 2 to 1,024 segments, or give 0 for none.");
  return *given;
}

void start(const sonde_options& options) {
  constexpr uint32_t kUsualRate = 250;
  State& all = state();
  const std::lock_guard control(all.control);
  if (all.started)
    throw Failure(SONDE_ERROR_ALREADY_STARTED, "the profiler has been started already; stop it first.");
  const uint32_t rate = (1'000'000 + options.interval / 2) / options.interval;
  const auto stream = options.segments == 0 ? nullptr : std::make_shared<Stream>(options.segments);
  const uint64_t start_time = now();
  // The tap waits until it is known whose session this is.
  std::unique_lock output(all.output);
  const uint64_t last_session = all.session;
  const sonde_status status = agent->begin(
      options.events, rate, rate == kUsualRate ? 100 : std::min(rate, 1000U), tap, &all.owner, &all.session);
  if (status != SONDE_OK) throw Failure(status, agent->last_error());
  all.session == last_session ? all.journal.forget_samples() : void(all.journal = {});
  if (all.stream && all.stream->has_lent()) all.earlier_streams.push_back(all.stream);
  all.stream = stream;
  if (stream) stream->add(all.journal.records());
  output.unlock();
  if (all.owner == Owner::paused_command) agent->set_paused(all.session, false);
  all.started = true;
  all.paused = false;
  all.start_time = start_time;
}

// Holds the control for as long as it lives. Throws unless the profiler is started.
class Started {
 public:
  Started() : control_(all_.control) {
    if (!all_.started)
      throw Failure(SONDE_ERROR_NOT_STARTED, "the profiler has not been started; start it first.");
  }

  void set_paused(bool paused) const {
    if (all_.owner != Owner::command) agent->set_paused(all_.session, paused);
    all_.paused = paused;
  }
  void flush() const {
    if (all_.owner != Owner::command) agent->flush(all_.session);
  }
  void stop() const {
    all_.owner == Owner::caller ? agent->end(all_.session) : set_paused(true);
    all_.started = false;
    const std::lock_guard lock(all_.output);
    if (all_.stream) all_.stream->complete_segment();
  }

  std::unique_ptr<sonde_profile> profile() const {
    const std::lock_guard lock(all_.output);
    std::string records = all_.journal.records();
    if (all_.owner == Owner::command)
      record::encode(record::Notice{"`sonde record` had this process, so the samples are in its recording."},
                     records);
    if (all_.stream && all_.owner == Owner::caller)
      record::encode(record::Notice{"The samples were streamed, and not kept."}, records);
    return std::make_unique<sonde_profile>(std::move(records), all_.start_time, now());
  }
  void forget() const {
    const std::lock_guard lock(all_.output);
    all_.owner == Owner::paused_command ? all_.journal.forget_samples() : void(all_.journal = {});
  }

  void stop_to_file(const std::string& path, const std::string& format) const {
    const bool was_paused = all_.paused;
    set_paused(true);
    try {
      profile()->save(path, format, 0);
    } catch (const std::exception&) {
      set_paused(was_paused);
      throw;
    }
    stop();
    forget();
  }

 private:
  State& all_ = state();
  std::lock_guard<std::mutex> control_;
};

std::shared_ptr<Stream> stream() {
  const std::lock_guard lock(state().output);
  if (!state().stream)
    throw Failure(SONDE_ERROR_NOT_STREAMING,
                  "the last start did not ask for segments; set them in its options.");
  return state().stream;
}

void hand_back(uint64_t id) {
  State& all = state();
  const std::lock_guard lock(all.output);
  const bool held =
      (all.stream && all.stream->hand_back(id)) ||
      std::ranges::any_of(all.earlier_streams, [&](const auto& earlier) { return earlier->hand_back(id); });
  if (!held)
    throw Failure(SONDE_ERROR_SEGMENT_NOT_HELD,
                  "that segment has been handed back already, or was never taken.");
  std::erase_if(all.earlier_streams, [](const auto& earlier) { return !earlier->has_lent(); });
}

template <class Work>
sonde_status call(Work work) {
  return guard(agent->fail, work);
}

std::string or_empty(const char* text) { return text != nullptr ? text : ""; }

}  // namespace
}  // namespace sonde::api

using namespace sonde::api;

extern "C" SONDE_API bool sonde_join_agent(const sonde::AgentControl* control) {
  agent = control;
  return std::string_view(control->version) == SONDE_VERSION;
}

sonde_status sonde_start(const sonde_options* options) {
  return call([&] { start(checked(options)); });
}
sonde_status sonde_pause() {
  return call([] { Started().set_paused(true); });
}
sonde_status sonde_resume() {
  return call([] { Started().set_paused(false); });
}

sonde_status sonde_snapshot(sonde_profile** profile) {
  return call([&] {
    required(profile);
    const Started started;
    started.flush();
    *profile = started.profile().release();
  });
}

sonde_status sonde_stop(sonde_profile** profile) {
  return call([&] {
    const Started started;
    started.stop();
    if (profile != nullptr) *profile = started.profile().release();
    started.forget();
  });
}

sonde_status sonde_stop_to_file(const char* path, const char* format) {
  return call([&] { Started().stop_to_file(&required(path), or_empty(format)); });
}

sonde_status sonde_profile_tree(sonde_profile* profile, uint32_t event, const sonde_tree** tree) {
  return call([&] { required(tree) = &required(profile).tree(event); });
}

sonde_status sonde_profile_save(sonde_profile* profile, const char* path, const char* format,
                                uint32_t event) {
  return call([&] { required(profile).save(&required(path), or_empty(format), event); });
}

sonde_status sonde_profile_export(sonde_profile* profile, const char* format, uint32_t event,
                                  const char** bytes, size_t* size) {
  return call([&] {
    const std::string_view exported = required(profile).exported(&required(format), event);
    required(bytes) = exported.data();
    required(size) = exported.size();
  });
}

void sonde_profile_free(sonde_profile* profile) { delete profile; }

sonde_status sonde_complete_segment() {
  return call([] {
    const Started started;
    const auto current = stream();
    started.flush();
    current->complete_segment();
  });
}

sonde_status sonde_take_segment(sonde_segment* segment) {
  return call([&] {
    sonde_segment& out = required(segment);
    out = stream()->take_segment();
  });
}
sonde_status sonde_hand_back_segment(uint64_t id) {
  return call([&] { hand_back(id); });
}

sonde_status sonde_get_thread(uint32_t id, sonde_thread* thread, char* name, size_t* size) {
  return call([&] { stream()->get_thread(id, required(thread), name, size); });
}

sonde_status sonde_get_domain(uint32_t id, uint32_t* process_id, char* name, size_t* size) {
  return call([&] { stream()->get_domain(id, required(process_id), name, size); });
}

sonde_status sonde_get_frame(sonde_frame frame, sonde_frame_part part, uint32_t* line, char* text,
                             size_t* size) {
  return call([&] { stream()->get_frame(frame, part, line, text, size); });
}

sonde_status sonde_get_label(uint32_t labels, const char* key, char* value, size_t* size) {
  return call([&] { stream()->get_label(labels, &required(key), value, size); });
}
