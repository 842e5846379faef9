#include "agent/session.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <thread>

#include "agent/signals.h"
#include "recording/program_name.h"
#include "sampling/clocks.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;
using sampling::read_clock;

constexpr uint64_t kSecond = 1'000'000'000;
// The writer wakes often while the program is meeting new code or starting threads, and seldom after that.
constexpr uint64_t kShortestNap = kSecond / 50;
constexpr uint64_t kLongestNap = kSecond / 10;
// Bytes that wait for a slow reader before samples are dropped, and before the session gives up.
constexpr size_t kSlowBacklog = 2 << 20;
constexpr size_t kHopelessBacklog = 64 << 20;

// Never destroyed, because the runtime's threads call in while the process exits.
struct Current {
  std::mutex mutex;
  std::shared_ptr<Session> session;
  std::thread writer;
  pid_t pid = getpid();
};

Current& current_slot() {
  static auto& slot = *new Current;
  return slot;
}

template <class Work>
auto locked(std::mutex& mutex, Work work) {
  const std::lock_guard lock(mutex);
  return work();
}

void finish_at_exit() {
  if (getpid() != current_slot().pid) return;  // a forked child has no writer
  if (const auto session = Session::current()) session->finish();
}

uint64_t tick_length() {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  return resolution.tv_nsec;
}

}  // namespace

std::shared_ptr<Session> Session::open(const SessionRequest& request, std::shared_ptr<Runtime> runtime,
                                       bool attached) {
  [[maybe_unused]] static const int registered = std::atexit(finish_at_exit);
  // Once the last writer is quite gone, the next one reuses its stack and its malloc arena.
  if (current_slot().writer.joinable()) current_slot().writer.join();
  auto session = std::make_shared<Session>(request, std::move(runtime), attached);
  const std::lock_guard lock(current_slot().mutex);
  return current_slot().session = session;
}

std::shared_ptr<Session> Session::current() {
  const std::lock_guard lock(current_slot().mutex);
  return current_slot().session;
}

Session::Session(const SessionRequest& request, std::shared_ptr<Runtime> runtime, bool attached)
    : runtime_(std::move(runtime)),
      facts_(runtime_->facts()),
      attached_(attached),
      origin_(read_clock(CLOCK_MONOTONIC)),
      cpu_before_(attached ? read_clock(CLOCK_PROCESS_CPUTIME_ID) : 0),
      sampler_(segment_memory_.as<char>(),
               {thread_memory_.as<sampling::SampledThread>(), ThreadTable::kMaxThreads},
               kSecond / request.rate, tick_length()),
      threads_(sampler_, origin_, facts_.greeting_signal),
      connection_(request.socket),
      libraries_(definitions_, [this](const std::string& name) { return runtime_->classify_library(name); }),
      code_({&libraries_, runtime_.get()}, sampler_.rules, definitions_),
      encoder_(code_, definitions_, origin_) {
  sampler_.signal = claim_sample_signal();
  if (facts_.greeting_signal != 0) share_greeting_signal(facts_.greeting_signal);
  write(record::Process{.pid = static_cast<uint32_t>(getpid()),
                        .parent_pid = static_cast<uint32_t>(getppid()),
                        .name = program_name(read_file("/proc/self/cmdline").value_or("")),
                        .runtime = facts_.name,
                        .start_time = read_clock(CLOCK_REALTIME) / 1000,
                        .rate = request.rate,
                        .events = 1U << static_cast<int>(Event::cpu),
                        .attached = attached,
                        .inlining_known = facts_.inlining_known});
  connection_.flush();
}

record::Time Session::now() const { return (read_clock(CLOCK_MONOTONIC) - origin_) / 1000; }

void Session::write(const record::Record& record) {
  const std::lock_guard lock(output_mutex_);
  connection_.write(record);
}

void Session::add_marker(record::Marker marker) { write(std::move(marker)); }

void Session::start() {
  // The writer inherits a full mask, so that it takes none of the program's signals.
  sigset_t all;
  sigset_t previous;
  sigfillset(&all);
  pthread_sigmask(SIG_BLOCK, &all, &previous);
  try {
    sampling::activate(sampler_);
    for (const auto& earlier : threads_.enroll_existing()) {
      if (!attached_ && earlier.cpu >= 1000) encoder_.add_labelled(earlier.thread, "[start-up]", earlier.cpu);
    }
    current_slot().writer = std::thread([self = shared_from_this()] { self->run(); });
  } catch (const std::exception&) {
    wind_down(false);
  }
  pthread_sigmask(SIG_SETMASK, &previous, nullptr);
}

void Session::finish() {
  stopping_ = true;
  sampler_.wake_writer();
  std::unique_lock lock(code_mutex_);
  progress_.wait_for(lock, 2s, [this] { return finished_; });
}

void Session::before_unload(uintptr_t owner, const std::function<void()>& forget_more) {
  std::unique_lock lock(code_mutex_);
  if (sampler_.segments.has_samples()) {
    sampler_.wake_writer();
    progress_.wait_for(lock, 1s, [this, drains = drains_] { return drains_ != drains || finished_; });
  }
  owner != 0 ? code_.forget_owner(owner) : code_.forget_source(*runtime_);
  code_.publish();
  forget_more();
}

// Returns true when it met new code.
bool Session::drain() {
  const bool reader_slow = locked(output_mutex_, [this] { return connection_.backlog() > kSlowBacklog; });
  const std::lock_guard lock(code_mutex_);
  sampling::Segment* taken[sampling::SegmentPool::kCount];
  const auto segments = sampler_.segments.take_written(taken);
  uint64_t skipped = 0;
  libraries_.begin_batch(code_);
  for (sampling::Segment* segment : segments) {
    segment->for_each(
        [&](const sampling::RawSample& sample) { reader_slow ? void(++skipped) : encoder_.add(sample); });
    sampler_.segments.hand_back(*segment);
  }
  libraries_.end_batch(code_);
  encoder_.write_batch(write_);
  if (skipped != 0) write(record::Loss{LossCause::reader_slow, skipped});
  if (const uint64_t dropped = sampler_.dropped.exchange(0))
    write(record::Loss{LossCause::buffers_full, dropped});
  ++drains_;
  progress_.notify_all();
  return code_.publish();
}

// The program may install its own handler for the signal at any time.
void Session::keep_signal() {
  const int signal = claim_sample_signal();
  if (signal == 0) throw std::runtime_error("the program uses SIGURG itself, and no other signal is safe");
  if (sampler_.signal.exchange(signal) != signal) threads_.restart_timers();
}

void Session::write_progress(bool finished) {
  write(record::Progress{.time = now(),
                         .process_cpu = (read_clock(CLOCK_PROCESS_CPUTIME_ID) - cpu_before_) / 1000,
                         .agent_cpu = read_clock(CLOCK_THREAD_CPUTIME_ID) / 1000,
                         .handler_calls = sampler_.handler_calls,
                         .handler_nanoseconds = sampler_.handler_nanoseconds,
                         .finished = finished});
}

void Session::sample_until_told() {
  uint64_t nap = kShortestNap;
  uint64_t next_review = origin_ + kSecond;
  for (uint32_t wakes = 0; !stopping_;) {
    const timespec timeout{0, static_cast<long>(nap)};
    syscall(SYS_futex, &sampler_.wake_count, FUTEX_WAIT_PRIVATE, wakes, &timeout);
    wakes = sampler_.wake_count;
    keep_signal();
    const bool met_code = drain();
    const uint64_t time = read_clock(CLOCK_MONOTONIC);
    const bool thorough = time >= next_review;
    const bool met_threads = threads_.update(thorough, write_);
    nap = met_threads ? kShortestNap : std::min(nap + nap / (met_code ? 8 : 2), kLongestNap);
    if (thorough) {
      next_review = time + kSecond;
      write_progress(false);
    }
    const std::lock_guard lock(output_mutex_);
    if (!connection_.flush() || connection_.backlog() > kHopelessBacklog) return;
  }
}

void Session::stop_sampling() {
  sampling::deactivate();
  // A handler never waits, so this ends as soon as its thread runs.
  while (sampling::handlers_running()) std::this_thread::sleep_for(100us);
  threads_.stop(write_);
}

// Nothing may be thrown into the program. A failure is told to the reader, and the session goes on to its
// end.
void Session::guarded(const std::function<void()>& work) noexcept {
  try {
    work();
  } catch (const std::exception& error) {
    try {
      write(record::Notice{std::string("Sampling stopped early: ") + error.what() + "."});
    } catch (const std::bad_alloc&) {
      return;  // the missing final Progress still shows that it stopped
    }
  }
}

void Session::run() {
  pthread_setname_np(pthread_self(), "sonde");
  threads_.exclude(gettid());
  guarded([this] {
    locked(code_mutex_, [this] { runtime_->begin(definitions_); });
    sample_until_told();
  });
  wind_down(true);
}

void Session::wind_down(bool has_writer) {
  guarded([this] { stop_sampling(); });
  guarded([&] {
    if (!has_writer) throw std::runtime_error("the process cannot start another thread");
    drain();
    write_progress(true);
  });
  runtime_->end();
  // Before the reader sees the end, so that it may attach again at once.
  locked(current_slot().mutex, [] { current_slot().session.reset(); });
  guarded([this] { locked(output_mutex_, [this] { connection_.close(); }); });
  locked(code_mutex_, [this] { finished_ = true; });
  progress_.notify_all();
}

}  // namespace sonde
