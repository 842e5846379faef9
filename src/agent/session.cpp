#include "agent/session.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include <algorithm>
#include <thread>

#include "agent/signals.h"
#include "recording/codec.h"
#include "recording/program_name.h"
#include "sampling/clocks.h"

namespace sonde {
namespace {

using namespace std::chrono_literals;
using sampling::read_clock;

// The writer wakes often while the program is meeting new code or starting threads, and seldom after that.
constexpr uint64_t kShortestNap = kSecond / 50;
constexpr uint64_t kLongestNap = kSecond / 10;
// At continuous mode's rate, waking the writer and its reader that often would cost more than the samples do.
constexpr uint64_t kLongestEndlessNap = kSecond / 2;
// Bytes that wait for a slow reader before samples are dropped, and before the session gives up.
constexpr size_t kSlowBacklog = 2 << 20;
constexpr size_t kHopelessBacklog = 64 << 20;

// Never destroyed, because the runtime's threads call in while the process exits.
struct Current {
  std::mutex mutex;
  std::shared_ptr<Session> session;
  std::thread writer;
  std::mutex opening;
};

std::atomic<bool> exiting{false};

Current& current_slot() {
  static auto& slot = *new Current;
  return slot;
}

template <class Work>
auto locked(std::mutex& mutex, Work work) {
  const std::lock_guard lock(mutex);
  return work();
}

// Registered as the library loads, so that it runs after the handlers of a program that stops a profile at
// exit. A forked child has no writer.
[[gnu::constructor(101)]] void watch_for_the_end() {
  std::atexit(Session::end_with_process);
  pthread_atfork(nullptr, nullptr, [] { exiting = true; });
}

uint64_t tick_length() {
  timespec resolution{};
  clock_getres(CLOCK_MONOTONIC_COARSE, &resolution);
  return resolution.tv_nsec;
}

SessionRequest within_reach(SessionRequest request, const Runtime::Facts& facts) {
  request.events &= facts.events;
  if (request.sampler == SamplerKind::suspend && !facts.can_suspend)
    request.events &= ~(bit(Event::cpu) | bit(Event::wall));
  return request;
}

}  // namespace

std::shared_ptr<Session> Session::open(const SessionRequest& request, std::shared_ptr<Runtime> runtime,
                                       bool attached) {
  const std::lock_guard opening(current_slot().opening);
  if (current()) throw std::runtime_error("the process is being recorded already");
  // Once the last writer is quite gone, the next one reuses its stack and its malloc arena.
  if (current_slot().writer.joinable()) current_slot().writer.join();
  auto session = std::make_shared<Session>(request, std::move(runtime), attached);
  const std::lock_guard lock(current_slot().mutex);
  return current_slot().session = session;
}

bool Session::process_is_ending() { return exiting; }

std::shared_ptr<Session> Session::current() {
  const std::lock_guard lock(current_slot().mutex);
  return current_slot().session;
}

Session::Session(const SessionRequest& request, std::shared_ptr<Runtime> runtime, bool attached)
    : runtime_(std::move(runtime)),
      facts_(runtime_->facts()),
      request_(within_reach(request, facts_)),
      attached_(attached),
      cpu_before_(attached ? read_clock(CLOCK_PROCESS_CPUTIME_ID) : 0),
      sampler_(segment_memory_.as<char>(),
               {thread_memory_.as<sampling::SampledThread>(), ThreadTable::kMaxThreads},
               kSecond / request.rate, tick_length()),
      threads_(sampler_, clock_,
               {.greeting_signal = facts_.greeting_signal,
                .timers = uses_signals(),
                .arrivals = request_.has(Event::wall) || (request_.samples_time() && !uses_signals())}),

      libraries_(definitions_, [this](const std::string& name) { return runtime_->classify_library(name); }),
      code_({&libraries_, runtime_.get()}, sampler_.rules, definitions_),
      encoder_(code_, *runtime_, definitions_, clock_),
      events_(sampler_, threads_, *runtime_, encoder_, clock_, request_.events) {
  if (!request.socket.empty()) connection_.emplace(request.socket);
  if (!request.own_folder.folder.empty()) open_folder();
  sampler_.paused = was_paused_ = request.paused;
  if (uses_signals()) {
    sampler_.signal = claim_sample_signal();
    if (facts_.greeting_signal != 0) share_greeting_signal(facts_.greeting_signal);
  }
  write(record::Process{.pid = static_cast<uint32_t>(getpid()),
                        .parent_pid = static_cast<uint32_t>(getppid()),
                        .name = program_name(read_file("/proc/self/cmdline").value_or("")),
                        .runtime = facts_.name,
                        .start_time = read_clock(CLOCK_REALTIME) / 1000 - clock_.now(),
                        .rate = request.rate,
                        .events = request.heap_snapshot ? bit(Event::heap) : request_.events,
                        .attached = attached,
                        .inlining_known = facts_.inlining_known,
                        .at_safe_points = request_.samples_time() && !uses_signals()});
  for (size_t event = 0; event < kEventCount && !request.events_optional; ++event) {
    if (((request.events & ~request_.events) >> event & 1) == 0) continue;
    definitions_.notice(facts_.name + " cannot record " + std::string(kEventNames[event]) +
                        ((facts_.events >> event & 1) != 0 ? " with --sampler suspend." : "."));
  }
  if (connection_) connection_->flush();
}

void Session::open_folder() try {
  folder_.emplace(request_.own_folder, PeriodFolder::Options{.needs_symbols = true, .warn = warn_in_program});
} catch (const std::runtime_error& cause) {
  warn_in_program(std::string("this process is not profiled: ") + cause.what());
  throw;
}

void Session::write(const record::Record& record) {
  const std::lock_guard lock(output_mutex_);
  if (connection_) connection_->write(record);
  if (connection_ && !request_.paused) return;
  // A program may never call the API, and meanwhile these two must not build up without end.
  constexpr size_t kMaxUntapped = 4 << 20;
  const bool recurs =
      std::holds_alternative<record::Thread>(record) || std::holds_alternative<record::Progress>(record);
  if (!recurs || tap_ != nullptr || folder_ || tapped_.size() < kMaxUntapped) record::encode(record, tapped_);
}

// Returns false once the reader has gone, or has asked for the end.
bool Session::send() {
  std::unique_lock lock(output_mutex_);
  const bool wanted = !connection_ || (connection_->flush() && connection_->backlog() <= kHopelessBacklog);
  const AgentControl::Tap tap = tap_;
  const std::string records = tap != nullptr || folder_ ? std::exchange(tapped_, {}) : "";
  lock.unlock();
  if (tap != nullptr && !records.empty()) tap(records.data(), records.size());
  for (ByteReader in(records); folder_ && !in.done();) folder_->add(1, record::decode(in).value());
  return wanted;
}

bool Session::write_and_wait(const record::Record& record) {
  constexpr int kPatienceMilliseconds = 2000;
  const std::lock_guard lock(output_mutex_);
  connection_->write(record);
  return connection_->send_all(kPatienceMilliseconds);
}

void Session::start() {
  try {
    sampling::activate(sampler_);
    for (const auto& earlier : threads_.enroll_existing()) {
      if (!attached_ && earlier.cpu >= 1000 && request_.has(Event::cpu) && !request_.paused)
        encoder_.add({.weight = earlier.cpu, .thread = earlier.thread}, encoder_.labelled("[start-up]"));
    }
    events_.activate();
    current_slot().writer = start_agent_thread([self = shared_from_this()] { self->run(); });
  } catch (const std::exception&) {
    wind_down(false);
  }
}

void Session::stop() {
  stopping_ = true;
  sampler_.wake_writer();
}

void Session::end_with_process() {
  const auto session = exiting.exchange(true) ? nullptr : current();
  if (!session) return;
  session->stop();
  std::unique_lock lock(session->code_mutex_);
  session->progress_.wait_for(lock, 2s, [&] { return session->finished_; });
}

void Session::stop_and_wait() {
  sampler_.paused = true;
  stop();
  std::unique_lock lock(code_mutex_);
  progress_.wait(lock, [this] { return finished_; });
}

void Session::catch_up() {
  const uint64_t wanted = ++catch_ups_wanted_;
  sampler_.wake_writer();
  std::unique_lock lock(code_mutex_);
  progress_.wait(lock, [&] { return catch_ups_ >= wanted || finished_; });
}

void Session::set_paused(bool paused) {
  if (sampler_.paused == paused) return catch_up();
  if (!paused) events_.resumed();
  sampler_.paused = paused;
  catch_up();
}

void Session::follow_pause() {
  const bool paused = sampler_.paused;
  if (paused == was_paused_) return;
  const uint64_t cpu = read_clock(CLOCK_PROCESS_CPUTIME_ID);
  if (paused) drain(Drain::pausing), write_counters();
  if (!paused) cpu_before_ += cpu - std::max(cpu_at_pause_, cpu_before_);
  if (watch_) watch_->start_afresh();
  cpu_at_pause_ = cpu;
  was_paused_ = paused;
}

void Session::before_unload(uintptr_t owner, const std::function<void()>& forget_more) {
  const uint64_t began = monotonic_now();
  std::unique_lock lock(code_mutex_);
  // Types go with a module, and events that have no sample yet may refer to them. A few may still miss the
  // batch.
  if (owner == 0 || sampler_.segments.has_samples()) {
    sampler_.wake_writer();
    progress_.wait_for(lock, 1s, [this, batches = batches_] { return batches_ != batches || finished_; });
  }
  owner != 0 ? code_.forget_owner(owner) : code_.forget_source(*runtime_);
  if (owner == 0) encoder_.forget_types(began);
  code_.publish();
  forget_more();
}

void Session::add(const sampling::RawSample& sample) {
  const sampling::Occurrence& what = sample.what;
  if (what.event == Event::wall) {
    if (what.count == 0) return wall_times_.end(what.thread, what.time);
    if (stayed_paused()) return;
    return wall_times_.observe(what, what.state == ThreadState::running ? 0 : encoder_.stack_of(sample));
  }
  const record::Id stack = encoder_.stack_of(sample);
  if (what.event != Event::cpu) return events_.add(what, stack);
  if (request_.has(Event::cpu)) encoder_.add(what, stack);
  wall_times_.add_cpu_sample(what, stack);
}

void Session::take_wall_round() {
  const uint64_t time = monotonic_now();
  for (const ThreadWatch::Change& change : watch_->poll()) {
    if (change.cpu == 0) {
      wall_times_.end(change.thread, time);
      continue;
    }
    const auto stack =
        change.running() ? std::nullopt : walker_->walk(change.os_id, change.cpu, change.position);
    if (stack && change.position.sp == 0 && !std::exchange(positions_unknown_, true)) {
      definitions_.notice(
          "The kernel does not say where this process's threads are blocked; for their stacks, use --sampler "
          "suspend.");
    }
    const sampling::Occurrence seen{.time = time,
                                    .labels = change.labels,
                                    .thread = change.thread,
                                    .event = Event::wall,
                                    .state = stack ? change.position.state : ThreadState::running};
    wall_times_.observe(seen, stack ? encoder_.stack_of(seen, stack->frames, stack->whole) : 0);
  }
}

void Session::write_counters() {
  if (request_.counter_interval == 0) return;
  writer_cpu_ = read_clock(CLOCK_THREAD_CPUTIME_ID);
  counter_log_.take_round(clock_.now(), write_);
}

// Returns when the next is due.
uint64_t Session::take_counter_round(uint64_t due) {
  constexpr uint64_t kTimeToArrive = 80 * kMillisecond;
  const uint64_t interval = request_.counter_interval * kMillisecond;
  if (!was_paused_) write_counters();
  send();
  if (runtime_->find_counter_sources() || due == 0) due = monotonic_now() + kTimeToArrive;
  return std::max(due + interval, monotonic_now());
}

void Session::lose(LossCause cause, uint64_t count) {
  if (count != 0) write(record::Loss{cause, count}), dropped_ += count;
}

// Returns true when it met new code.
bool Session::drain(Drain depth) {
  const bool reader_slow =
      locked(output_mutex_, [this] { return connection_ && connection_->backlog() > kSlowBacklog; });
  const std::lock_guard lock(code_mutex_);
  if (depth != Drain::samples) events_.begin_batch();
  sampling::Segment* taken[sampling::SegmentPool::kCount];
  const auto segments = sampler_.segments.take_written(taken);
  uint64_t skipped = 0;
  libraries_.begin_batch(code_);
  for (sampling::Segment* segment : segments) {
    segment->for_each(
        [&](const sampling::RawSample& sample) { reader_slow ? void(++skipped) : add(sample); });
    sampler_.segments.hand_back(*segment);
  }
  lose(LossCause::reader_slow, skipped);
  if (depth == Drain::samples) {
    take_wall_round();
  } else {
    if (depth >= Drain::thorough) wall_times_.flush(depth >= Drain::pausing);
    if (depth >= Drain::thorough && walker_ && request_.has(Event::lock) && !was_paused_)
      events_.add_open_waits(*walker_, depth >= Drain::pausing);
    events_.end_batch(definitions_, depth >= Drain::pausing);
    runtime_->end_batch(*this, definitions_);
    encoder_.write_batch();
    if (request_.endless && encoder_.has_much()) {
      std::vector<record::Id> held;
      events_.list_stacks(held), wall_times_.list_stacks(held);
      encoder_.start_afresh(std::move(held));
    }
    lose(LossCause::buffers_full, sampler_.dropped.exchange(0));
    ++batches_;
    progress_.notify_all();
  }
  libraries_.end_batch(code_);
  return code_.publish();
}

// The program may install its own handler for the signal at any time.
void Session::keep_signal() {
  const int signal = claim_sample_signal();
  if (signal == 0) throw std::runtime_error("the program uses SIGURG itself, and no other signal is safe");
  if (sampler_.signal.exchange(signal) != signal) threads_.restart_timers();
}

void Session::write_progress(bool finished) {
  write(record::Progress{
      .time = clock_.now(),
      .process_cpu =
          (std::max(was_paused_ ? cpu_at_pause_ : read_clock(CLOCK_PROCESS_CPUTIME_ID), cpu_before_) -
           cpu_before_) /
          1000,
      .agent_cpu = read_clock(CLOCK_THREAD_CPUTIME_ID) / 1000,
      .handler_calls = sampler_.handler_calls,
      .handler_nanoseconds = sampler_.handler_nanoseconds,
      .finished = finished});
}

void Session::sample_until_told() {
  const uint64_t longest_nap = request_.endless ? kLongestEndlessNap : kLongestNap;
  uint64_t nap = kShortestNap;
  uint64_t next_batch = monotonic_now() + nap;
  uint64_t next_round = watch_ ? 0 : UINT64_MAX;
  uint64_t next_review = clock_.origin + kSecond;
  uint64_t next_counters = request_.counter_interval != 0 ? 0 : UINT64_MAX;
  bool met_code = false;
  for (uint32_t wakes = 0; !stopping_;) {
    const uint64_t due = std::min({next_batch, next_round, next_counters});
    const timespec deadline{static_cast<time_t>(due / kSecond), static_cast<long>(due % kSecond)};
    syscall(SYS_futex, &sampler_.wake_count, FUTEX_WAIT_BITSET_PRIVATE, wakes, &deadline, nullptr,
            FUTEX_BITSET_MATCH_ANY);
    const bool woken = wakes != sampler_.wake_count;
    wakes = sampler_.wake_count;
    const uint64_t catch_ups = catch_ups_wanted_;
    follow_pause();
    if (monotonic_now() >= next_counters) next_counters = take_counter_round(next_counters);
    const uint64_t time = monotonic_now();
    if (time >= next_round) {
      met_code |= drain(Drain::samples);
      next_round = watch_->finish_round();
    }
    // A batch that is nearly due shares the round's wake-up.
    if (!woken && time + nap / 4 < next_batch) continue;
    if (uses_signals()) keep_signal();
    const bool thorough = time + nap / 4 >= next_review || catch_ups != catch_ups_;
    met_code |= drain(thorough ? Drain::thorough : Drain::batch);
    const bool met_threads = threads_.update(thorough, write_);
    nap = met_threads ? kShortestNap
                      : std::min(nap + nap / (std::exchange(met_code, false) ? 8 : 2), longest_nap);
    if (thorough) {
      next_review = time + kSecond;
      write_progress(false);
    }
    next_batch = std::min(monotonic_now() + nap, next_review);
    if (!send()) return;
    if (catch_ups == catch_ups_) continue;
    locked(code_mutex_, [&] { catch_ups_ = catch_ups; });
    progress_.notify_all();
  }
}

void Session::stop_sampling() {
  suspend_sampler_.reset();
  Events::deactivate();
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
  guarded([this] {
    threads_.exclude_self();
    runtime_->introduce_threads(*this);
    locked(code_mutex_, [this] { runtime_->begin(*this, definitions_); });
    if (request_.has(Event::wall) || request_.has(Event::lock)) walker_.emplace(code_);
    const auto watch = [&](uint32_t rate) {
      return ThreadWatch(threads_, kSecond / rate, events_.markers().gc_paused, sampler_.paused);
    };
    if (uses_signals()) {
      if (request_.has(Event::wall)) watch_.emplace(watch(request_.wall_rate));
    } else if (request_.samples_time()) {
      suspend_sampler_.emplace(sampler_, *runtime_, threads_,
                               watch(request_.has(Event::cpu) ? request_.rate : request_.wall_rate),
                               request_.has(Event::wall));
    }
    sample_until_told();
    runtime_->catch_up();
  });
  wind_down(true);
}

void Session::wind_down(bool has_writer) {
  guarded([this] { stop_sampling(); });
  guarded([&] {
    if (!has_writer) throw std::runtime_error("the process cannot start another thread");
    drain(Drain::last);
    if (!was_paused_) write_counters();
    write_progress(true);
  });
  if (!exiting) events_.heap().release();
  runtime_->end(exiting);
  if (!exiting || folder_) guarded([this] { send(); });
  // Before the reader sees the end, so that it may attach again at once.
  locked(current_slot().mutex, [] { current_slot().session.reset(); });
  if (connection_) guarded([this] { locked(output_mutex_, [this] { connection_->close(); }); });
  locked(code_mutex_, [this] { finished_ = true; });
  progress_.notify_all();
}

}  // namespace sonde
