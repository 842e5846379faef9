#include "binary/error.h"
#include "capture/live_profile.h"
#include "cli/verbs.h"
#include "terminal/report_writer.h"
#include "terminal/screen.h"
#include "terminal/summary.h"
#include "terminal/table.h"
#include "terminal/units.h"

namespace sonde::cli {
namespace {

constexpr uint64_t kWindow = 3'000'000;

// Keeps the last few seconds. Returns how long they are.
uint64_t trim(Profile& profile) {
  const Profile::Process& process = profile.processes.back();
  const Profile::Time end = std::max(profile.end, process.facts.start_time + process.progress.time);
  const Profile::Time start = std::max(process.facts.start_time, end - kWindow);
  for (Profile::Samples& samples : profile.samples_by_event)
    std::erase_if(samples, [&](const auto& sample) { return sample.time < start; });
  std::erase_if(profile.markers, [&](const Profile::Marker& marker) { return marker.start < start; });
  return std::max<uint64_t>(end - start, 1);
}

std::string view_of(Profile& profile, size_t rows) {
  constexpr size_t kThreadRows = 5;
  const uint64_t window = trim(profile);
  const auto per_second = [&](uint64_t bytes) {
    return format_size(bytes * 1000 / std::max<uint64_t>(window / 1000, 1)) + "/s";
  };
  const std::vector<Group> threads = select(profile, {.event = Event::cpu, .split = Split::thread});
  const Group cpu = merged(threads);
  std::map<std::string, uint64_t> allocated;
  for (const Group& thread : select(profile, {.event = Event::alloc, .split = Split::thread}))
    allocated[thread.name] = thread.weight, allocated["all"] += thread.weight;
  uint64_t paused = 0;
  for (const Profile::Marker& marker : profile.markers) paused += marker.duration;

  std::string text =
      fmt::format("{}, the last {}\nCPU {} of a core, allocating {}, GC {} in {}\n", subject(profile),
                  format_time(window), format_share(cpu.weight, window), per_second(allocated["all"]),
                  format_share(paused, window), format_count(profile.markers.size(), "pause"));
  for (const auto& [cause, count] : profile.losses)
    text += fmt::format("{} lost\n", format_count(count, "sample"));
  if (cpu.weight == 0) return text;
  text += "\n" +
          Table{"threads", {"CPU", "allocating", "thread"}}
              .fill(threads, kThreadRows,
                    [&](const Group& thread) {
                      return std::vector<Cell>{Cell::share(thread.weight, window),
                                               {allocated[thread.name], per_second(allocated[thread.name])},
                                               Cell::words(thread.name)};
                    })
              .text() +
          "\n";
  const size_t used = std::ranges::count(text, '\n') + 2;
  return text + ReportWriter{profile, cpu.weight, std::max(rows, used + 1) - used}.methods(
                    costs(profile, cpu, Detail::folded, CostOf::functions));
}

}  // namespace

int top(const TopOptions& options) {
  const auto end = deadline_after(duration_of(options.duration));
  const Target target = Target::inspect(options.pid);
  LiveProfile live(target, {.events = bit(Event::cpu) | bit(Event::alloc)});
  {
    const Screen screen;
    for (uint64_t drawn = 0; !screen.asked_to_quit() && live.step(end);) {
      Profile& profile = live.profile();
      if (std::exchange(drawn, profile.file_size) != profile.file_size)
        screen.draw(view_of(profile, screen.rows()));
    }
  }
  if (live.finish()) tell(fmt::format("Process {} has ended.\n", target.pid));
  return 0;
}

}  // namespace sonde::cli
