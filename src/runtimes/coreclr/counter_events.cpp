#include "runtimes/coreclr/counter_events.h"

#include <utf8.h>

#include <charconv>
#include <cmath>
#include <utility>

#include "agent/counters/registry.h"
#include "agent/session.h"
#include "binary/text.h"

namespace sonde::clr {
namespace {

constexpr const char* kRuntimeSource = "System.Runtime";
constexpr const char* kMetrics = "System.Diagnostics.Metrics";
// The runtime has room for 64 sessions, which other tools need too.
constexpr size_t kMaxSessions = 12;

std::u16string wide(const std::string& text) { return utf8::utf8to16(utf8::replace_invalid(text)); }

std::string read_text(ByteReader& in) {
  std::u16string text;
  while (const auto unit = in.read<char16_t>()) text += unit;
  return to_utf8(text);
}

// Not strtod, which follows the program's locale.
double read_number(std::string_view text) {
  double number = NAN;
  std::from_chars(text.data(), text.data() + text.size(), number);
  return number;
}

bool has_field(Bytes metadata, std::u16string_view name) {
  return metadata.find(Bytes(reinterpret_cast<const char*>(name.data()), 2 * name.size())) != Bytes::npos;
}

// The event's id differs from run to run, so its fields tell what it is (CounterPayload.cs).
// Returns the counter's name.
std::string on_event_counter(const std::string& provider, Bytes metadata, Bytes payload) {
  const bool sum = has_field(metadata, u"DisplayRateTimeScale");
  if (!sum && !has_field(metadata, u"StandardDeviation")) return {};
  ByteReader in(payload);
  record::Counter counter{
      .name = read_text(in), .section = provider, .variance = sum ? Variance::monotonic : Variance::variable};
  read_text(in);  // its display name
  if (sum) read_text(in);
  const auto value = in.read<double>();
  in.take(sum ? 4 : 32);
  // The series, the kind and the metadata, in either order.
  for (int field = 0; field < 3; ++field) read_text(in);
  counter.unit = read_text(in);
  counters::publish(counter, value, sum);
  return counter.name;
}

}  // namespace

CounterEvents::CounterEvents(Info info, const SessionRequest& request)
    : info_(info),
      seconds_(std::to_string(request.counter_interval / 1000) + "." +
               std::to_string(1000 + request.counter_interval % 1000).substr(1)),
      has_runtime_meter_(info.version().major >= 9),
      readings_(std::chrono::milliseconds(request.counter_interval)) {
  // .NET 8 lists its Meters to a listener that asks for any one.
  meters_.add(has_runtime_meter_ ? "*" : kRuntimeSource);
  if (!has_runtime_meter_) event_sources_.add(kRuntimeSource);
  for (const std::string& name : split(request.counter_sources, ',')) event_sources_.add(name);
}

bool CounterEvents::has_new_sources() {
  const std::lock_guard lock(mutex_);
  return sessions_.size() < kMaxSessions &&
         ((!meters_.fresh.empty() && !awaiting_first_poll_) || !event_sources_.fresh.empty());
}

void CounterEvents::listen_from_launch() {
  has_runtime_meter_ ? listen_to_meters() : listen_to_event_sources();
}

void CounterEvents::listen() {
  listen_to_meters();
  listen_to_event_sources();
}

void CounterEvents::listen_to_meters() {
  constexpr uint64_t kValuesAndInstruments = 0x6;
  std::unique_lock lock(mutex_);
  if (meters_.fresh.empty() || awaiting_first_poll_) return;
  std::string names;
  for (const std::string& name : std::exchange(meters_.fresh, {})) names += name + ",";
  lock.unlock();
  // Tools can share the runtime's one listener only if their limits are the same. These are dotnet-counters'.
  const std::u16string filter =
      wide("SessionId=SHARED;ClientId=sonde" + std::to_string(sessions_.size()) +
           ";MaxTimeSeries=1000;MaxHistograms=10;RefreshInterval=" + seconds_ + ";Metrics=\"" + names + "\"");
  const std::u16string name = wide(kMetrics);
  sessions_.push_back(info_.start_events(
      {{name.c_str(), kValuesAndInstruments, Info::Provider::kInformational, filter.c_str()}}));
}

void CounterEvents::listen_to_event_sources() {
  constexpr uint32_t kCritical = 1;
  std::unique_lock lock(mutex_);
  const auto sources = std::exchange(event_sources_.fresh, {});
  if (sources.empty()) return;
  awaiting_first_poll_ |= !has_runtime_meter_ && sources.front() == kRuntimeSource;
  lock.unlock();
  const std::u16string filter = wide("EventCounterIntervalSec=" + seconds_);
  std::vector<std::u16string> names(sources.size());
  std::vector<Info::Provider> providers(sources.size());
  for (size_t i = 0; i < sources.size(); ++i)
    providers[i] = Info::Provider{(names[i] = wide(sources[i])).c_str(), 0, kCritical, filter.c_str()};
  sessions_.push_back(info_.start_events(providers));
}

void CounterEvents::stop() {
  readings_.await_lull(kPatience);
  for (const uint64_t session : sessions_) {
    if (session != 0) info_.stop_events(session);
  }
  counters::withdraw_published();
}

// The framework's sources are left alone unless they are asked for: switching some on slows every task or
// request.
void CounterEvents::on_provider_created(const std::string& name) {
  const std::lock_guard lock(mutex_);
  if (!name.starts_with("System.") && !name.starts_with("Microsoft") && !name.starts_with("Private."))
    event_sources_.add(name);
}

void CounterEvents::on_event(const std::string& provider, uint32_t id, Bytes metadata, Bytes payload) {
  if (provider == kMetrics) return on_meter_event(id, payload);
  // That is the last of .NET 8's own.
  if (on_event_counter(provider, metadata, payload) != "time-in-jit") return;
  const std::lock_guard lock(mutex_);
  awaiting_first_poll_ = false;
}

// The refusal of another tool's request comes here too, and names the shared session or that tool.
void CounterEvents::on_refusal(Bytes payload) {
  ByteReader in(payload);
  const std::string name = read_text(in);
  const std::lock_guard lock(mutex_);
  if (name == "SHARED" || has_meter_values_ || std::exchange(refused_, true)) return;
  event_sources_.add(kRuntimeSource);
  if (const auto session = Session::current())
    session->write(
        record::Notice{"Meters are missing, because another tool such as dotnet-counters is reading them. "
                       "Stop it, and try again."});
}

// The events are those of MetricsEventSource.cs.
void CounterEvents::on_meter_event(uint32_t id, Bytes payload) {
  enum : uint32_t {
    kReadingStart = 2,
    kReadingEnd = 3,
    kCounter = 4,
    kGauge = 5,
    kHistogram = 6,
    kNewInstrument = 7,
    kInstrumentPublished = 11,
    kTaken = 15,
    kUpDownCounter = 16,
    kOtherLimits = 17
  };
  if (id == kNewInstrument) return readings_.on_new_instrument();
  if (id == kReadingStart) return readings_.on_start();
  if (id == kReadingEnd) return readings_.on_end();
  if (id == kTaken || id == kOtherLimits) return on_refusal(payload);
  if (id != kCounter && id != kGauge && id != kHistogram && id != kInstrumentPublished &&
      id != kUpDownCounter)
    return;
  ByteReader in(payload);
  read_text(in);  // the session
  record::Counter counter{.section = read_text(in),
                          .variance = id == kCounter ? Variance::monotonic : Variance::variable};
  if (id == kInstrumentPublished) {
    const std::lock_guard lock(mutex_);
    if (!has_runtime_meter_ && counter.section.find_first_of("\",\\") == std::string::npos)
      meters_.add(counter.section);
    return;
  }
  has_meter_values_ = true;
  read_text(in);  // the meter's version
  counter.name = read_text(in);
  counter.unit = read_text(in);
  counter.tags = read_text(in);
  if (id == kCounter || id == kUpDownCounter) read_text(in);  // the change
  const std::string value = read_text(in);
  if (id != kHistogram) return counters::publish(std::move(counter), read_number(value));
  // "0.5=14;0.95=27;0.99=28", over the last interval.
  for (const std::string& quantile : split(value, ';')) {
    record::Counter part = counter;
    const size_t equals = quantile.find('=');
    part.tags += (part.tags.empty() ? "percentile=" : ",percentile=") +
                 std::to_string(std::lround(100 * read_number(quantile)));
    counters::publish(std::move(part), read_number(std::string_view(quantile).substr(equals + 1)));
  }
}

}  // namespace sonde::clr
