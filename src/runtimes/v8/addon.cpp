// The Node-API module. bindings/node/ loads it, and gives its functions their public form.

#include <sonde.h>

#include "agent/api/opener.h"
#include "agent/doorbell.h"
#include "binary/thread_id.h"
#include "runtimes/v8/node.h"

namespace sonde::v8 {
namespace {

std::shared_ptr<Session> open_session(const SessionRequest& request, bool attached) {
  auto session = Session::open(request, std::make_shared<Node>(), attached);
  std::unique_lock lock(resident->mutex);
  resident->harvests.clear();
  lock.unlock();
  resident->ending = false;
  resident->memory_events = session->request().events & kMemoryEvents;
  if (resident->memory_events != 0) resident->ask_threads();
  return session;
}

// One call from JavaScript.
class Request {
 public:
  Request(Addon* addon, Call* call) : addon_(addon) {
    size_t count = std::size(values_);
    api.arguments(addon, call, &count, values_, nullptr, nullptr);
  }

  Addon* addon() const { return addon_; }
  std::string text(size_t index) const { return api.text(addon_, values_[index]); }
  int64_t number(size_t index) const {
    double value = 0;
    api.get_number(addon_, values_[index], &value);
    return std::abs(value) < 0x1p53 ? static_cast<int64_t>(value) : 0;
  }

  void answer(double number) { api.create_number(addon_, number, &result); }
  void answer(std::string_view text) { api.create_text(addon_, text.data(), text.size(), &result); }
  // Throws into JavaScript for an error.
  bool check(sonde_status status) const {
    constexpr const char* kCodes[] = {
        "OK",           "ALREADY_STARTED",  "NOT_STARTED", "BAD_INTERVAL",  "SEGMENT_NOT_HELD", "SHUT_DOWN",
        "BAD_ARGUMENT", "BUFFER_TOO_SMALL", "NOT_FOUND",   "NOT_STREAMING", "UNSUPPORTED",      "FILE",
        "INTERNAL"};
    if (status != SONDE_OK)
      api.throw_error(addon_, (std::string("SONDE_") + kCodes[status]).c_str(), sonde_last_error());
    return status == SONDE_OK;
  }

  Value result = nullptr;

 private:
  Addon* addon_;
  Value values_[3]{};
};

// The session's writer cannot interrupt a thread that is waiting for it.
template <class Work>
sonde_status waiting_for_writer(Work work) {
  const auto mark = [](bool waiting) {
    const std::lock_guard lock(resident->mutex);
    if (const auto own = resident->threads.find(own_thread_id()); own != resident->threads.end())
      own->second.in_call = waiting;
  };
  follow_session(true);
  mark(true);
  const sonde_status status = work();
  mark(false);
  follow_session();
  return status;
}

void preload(Request& request) {
  static std::once_flag started;
  join(request.addon());
  std::call_once(started, [] { start_or_wait(open_session, "Node.js " + resident->version); });
  follow_session();
}

void start(Request& request) {
  join(request.addon());
  const sonde_options options{
      sizeof options, static_cast<uint32_t>(request.number(0)),
      static_cast<int32_t>(std::clamp<int64_t>(request.number(1), INT32_MIN, INT32_MAX)), 0};
  request.check(waiting_for_writer([&] { return sonde_start(&options); }));
}

void stop(Request& request) {
  sonde_profile* profile = nullptr;
  const char* json = nullptr;
  size_t size = 0;
  if (request.check(waiting_for_writer([&] { return sonde_stop(&profile); })) &&
      request.check(sonde_profile_export(profile, "cpuprofile", 0, &json, &size)))
    request.answer({json, size});
  sonde_profile_free(profile);
}

void stop_to_file(Request& request) {
  request.check(waiting_for_writer(
      [&] { return sonde_stop_to_file(request.text(0).c_str(), request.text(1).c_str()); }));
}

void make_labels(Request& request) {
  if (sonde_labels labels = 0; request.check(
          sonde_make_labels(request.number(0), request.text(1).c_str(), request.text(2).c_str(), &labels)))
    request.answer(labels);
}

void set_labels(Request& request) { request.answer(sonde_set_labels(request.number(0))); }

template <void (*Work)(Request&)>
void offer(Addon* addon, Value exports, const char* name) {
  const Api::Function call = [](Addon* caller, Call* arguments) -> Value {
    try {
      Request request(caller, arguments);
      return Work(request), request.result;
    } catch (const std::exception& error) {
      return api.throw_error(caller, "SONDE_INTERNAL", error.what()), nullptr;
    }
  };
  if (Value function = nullptr; api.create_function(addon, name, strlen(name), call, nullptr, &function) == 0)
    api.set_property(addon, exports, name, function);
}

// Returns what is missing, or null.
const char* take_residence(Addon* addon) {
  if (const char* missing = api.load()) return missing;
  const uint32_t* version = nullptr;
  api.node_version(addon, &version);
  resident = new Resident{.version = std::to_string(version[0]) + "." + std::to_string(version[1]) + "." +
                                     std::to_string(version[2]),
                          .layout = Layout::of_this_process()};
  sonde::api::set_opener([](const SessionRequest& own) { return open_session(own, true); });
  return nullptr;
}

}  // namespace
}  // namespace sonde::v8

extern "C" [[gnu::visibility("default")]] sonde::v8::Value napi_register_module_v1(sonde::v8::Addon* addon,
                                                                                   sonde::v8::Value exports) {
  using namespace sonde::v8;
  // Other runtimes offer Node-API without V8.
  static const char* const missing = take_residence(addon);
  if (missing != nullptr) {
    if (api.throw_error != nullptr)
      api.throw_error(addon, "SONDE_UNSUPPORTED",
                      (std::string("this runtime lacks ") + missing + "; use Node.js 20, 22 or 24.").c_str());
    return nullptr;
  }
  offer<preload>(addon, exports, "preload");
  offer<start>(addon, exports, "start");
  offer<stop>(addon, exports, "stop");
  offer<stop_to_file>(addon, exports, "stopToFile");
  offer<make_labels>(addon, exports, "makeLabels");
  offer<set_labels>(addon, exports, "setLabels");
  return exports;
}
