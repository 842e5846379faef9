#include "terminal/summary.h"

#include <fmt/chrono.h>
#include <fmt/format.h>

#include <algorithm>
#include <span>

#include "recording/script_name.h"
#include "terminal/units.h"

namespace sonde {
namespace {

using Index = Profile::Index;

struct ProcessTotals {
  uint64_t weight = 0;
  uint64_t stacked_weight = 0;  // without start-up, which is measured and not sampled
  uint64_t sample_count = 0;
  uint64_t whole_weight = 0;  // in stacks that reach their thread's root with no unknown frame
  Profile::Time end = 0;

  uint64_t rate() const {
    return stacked_weight == 0 ? 0 : (sample_count * 1'000'000 + stacked_weight / 2) / stacked_weight;
  }
};

// Entry 0 is for all of them together.
std::vector<ProcessTotals> totals_by_process(const Profile& profile) {
  std::vector<bool> broken(profile.stacks.size());
  for (size_t i = 1; i < broken.size(); ++i) {
    const Profile::Stack& stack = profile.stacks[i];
    const Index function = profile.frames[stack.frame].function;
    broken[i] = broken[stack.caller] || function == Profile::kUnknown || function == Profile::kTruncated ||
                profile.functions[function].name == kUnnamedScript;
  }
  std::vector<ProcessTotals> totals(profile.processes.size());
  for (const Profile::Sample& sample : profile.samples(Event::cpu)) {
    const Index process = profile.threads[sample.thread].process;
    const bool start_up = sample.time == profile.processes[process].facts.start_time;
    ProcessTotals& sum = totals[process];
    sum.weight += sample.weight;
    sum.end = std::max(sum.end, sample.time);
    if (start_up) continue;
    sum.stacked_weight += sample.weight;
    ++sum.sample_count;
    if (!broken[sample.stack]) sum.whole_weight += sample.weight;
  }
  for (const ProcessTotals& sum : std::span(totals).subspan(1)) {
    totals[0].weight += sum.weight;
    totals[0].end = std::max(totals[0].end, sum.end);
    totals[0].stacked_weight += sum.stacked_weight;
    totals[0].sample_count += sum.sample_count;
    totals[0].whole_weight += sum.whole_weight;
  }
  return totals;
}

uint64_t elapsed(const Profile::Process& process, const ProcessTotals& totals) {
  return std::max(process.progress.time,
                  std::max(totals.end, process.facts.start_time) - process.facts.start_time);
}

std::string category_shares(const Group& group) {
  std::array<uint64_t, kCategoryNames.size()> weights{};
  for (const StackWeight& stack : group.stacks) weights[static_cast<size_t>(stack.category)] += stack.weight;
  std::vector<std::string> shares;
  for (size_t i = 0; i < weights.size(); ++i) {
    const double percent = 100 * static_cast<double>(weights[i]) / static_cast<double>(group.weight);
    if (percent >= 0.5) shares.push_back(fmt::format("{} {:.0f}%", kCategoryNames[i], percent));
  }
  return fmt::format("{}", fmt::join(shares, ", "));
}

std::string describe_loss(LossCause cause, uint64_t count) {
  const std::string samples = format_count(count, "sample");
  switch (cause) {
    case LossCause::buffers_full:
      return "Lost " + samples + ": the agent's buffers were full. Try a lower --rate.";
    case LossCause::reader_slow: return "Lost " + samples + ": the recording was not written fast enough.";
    case LossCause::no_timer:
      return format_count(count, "busy thread") +
             " had no timer for a while. Raise `ulimit -i` for the program.";
    default: return "Lost " + samples + ".";
  }
}

std::string process_rows(const Profile& profile, const std::vector<ProcessTotals>& totals) {
  std::string text;
  for (Index index = 1; index < profile.processes.size(); ++index) {
    const auto& [facts, progress] = profile.processes[index];
    const auto start = static_cast<time_t>(std::min<uint64_t>(facts.start_time / 1'000'000, UINT32_MAX));
    const auto threads = std::ranges::count_if(
        profile.threads, [&](const auto& thread) { return thread.process == index && !thread.filtered_out; });
    if (profile.filtered && threads == 0) continue;
    text += fmt::format("\n{}\n", process_title(profile, index));
    text += fmt::format("  runtime       {}, {}\n", facts.runtime, facts.attached ? "attached" : "launched");
    text += fmt::format("  recorded      {:%Y-%m-%d %H:%M:%S} UTC, for {}\n", fmt::gmtime(start),
                        format_time(elapsed(profile.processes[index], totals[index])));
    text += fmt::format("  threads       {}\n", threads);
    text += fmt::format("  rate          {} Hz asked, {} Hz reached\n", facts.rate, totals[index].rate());
    text += fmt::format("  CPU time      {} in samples, {} by the process's clock\n",
                        format_time(totals[index].weight), format_time(progress.process_cpu));
    text += fmt::format("  Sonde's cost  {} in its writer, {} ns a sample in its handler\n",
                        format_time(progress.agent_cpu),
                        progress.handler_nanoseconds / std::max<uint64_t>(progress.handler_calls, 1));
  }
  return text;
}

}  // namespace

std::string subject(const Profile& profile) {
  const size_t processes = profile.processes.size() - 1;
  if (profile.imported) return profile.processes.back().facts.name;
  if (processes != 1) return format_count(processes, "process");
  const std::string& runtime = profile.processes[1].facts.runtime;
  return runtime.empty() ? process_title(profile, 1)
                         : fmt::format("{} on {}", process_title(profile, 1), runtime);
}

std::string headline(const Profile& profile, const Group& all) {
  const std::string weight = format_weight(profile.unit(all.event), all.weight);
  const std::string elapsed = format_time(profile.end - profile.start);
  const std::string objects = format_count(all.count, "object");
  if (profile.imported)
    return profile.counts_samples
               ? format_count(all.weight, "sample")
               : fmt::format("{} of {}", weight, kEventNames[static_cast<size_t>(all.event)]);
  switch (all.event) {
    case Event::wall: return fmt::format("{} of threads' time in {}", weight, elapsed);
    case Event::lock: return fmt::format("{} lost in {}", weight, format_count(all.count, "wait"));
    case Event::exception: return fmt::format("{} in {}", format_count(all.weight, "exception"), elapsed);
    case Event::alloc: return fmt::format("{} allocated in about {}, in {}", weight, objects, elapsed);
    case Event::survivors: return fmt::format("{} in about {} survived a collection", weight, objects);
    case Event::heap:
      if (!profile.heap_types.empty()) return fmt::format("{} in {}", weight, objects);
      if (profile.censuses.empty()) return "no collection ran, so nothing is known to be alive";
      return fmt::format("{} in about {} alive after the last collection", weight, objects);
    default: break;
  }
  if (all.weight == 0)
    return profile.filtered ? "no samples pass the filters"
                            : "no samples. It used next to no CPU time while it was recorded.";
  const uint64_t rate = totals_by_process(profile).front().rate();
  return fmt::format("{} of CPU in {}{}", weight, format_count(all.sample_count, "sample"),
                     rate == 0 ? "" : fmt::format(" at {} Hz", rate));
}

std::string summary(const Profile& profile, const Group& all) {
  std::string text = headline(profile, all) + "\n";
  if (all.weight != 0 && weighs_time(all.event) && !profile.imported) text += category_shares(all) + "\n";
  return text + notes_text(event_caveats(profile, all));
}

std::string notes_text(const Notes& notes) {
  std::string text;
  for (const std::string& note : notes) text += "note: " + note + "\n";
  return text;
}

Notes event_caveats(const Profile& profile, const Group& all) {
  if (all.hidden_idle != 0)
    return {fmt::format("{} in which threads waited for work is left out; --idle shows it.",
                        format_time(all.hidden_idle))};
  if (all.event != Event::heap || profile.censuses.empty()) return {};
  const auto full = std::find_if(profile.censuses.rbegin(), profile.censuses.rend(),
                                 [](const auto& census) { return census.full; });
  if (full == profile.censuses.rend())
    return {"No full collection ran, so some of the live heap may be garbage in the old generation."};
  const uint64_t since = profile.censuses.back().time - full->time;
  if (since < 1'000'000) return {};
  return {
      fmt::format("The last full collection was {} earlier, so some of the live heap may be garbage by now.",
                  format_time(since))};
}

Notes caveats(const Profile& profile) {
  if (profile.imported) return {profile.notices.begin(), profile.notices.end()};
  std::vector<std::string> notes(profile.notices.begin(), profile.notices.end());
  for (const auto& [cause, count] : profile.losses) notes.push_back(describe_loss(cause, count));
  const std::vector<ProcessTotals> totals = totals_by_process(profile);
  uint64_t unsampled = 0;
  size_t unfinished = 0;
  bool inlining_known = true;
  bool at_safe_points = false;
  for (Index index = 1; index < profile.processes.size(); ++index) {
    const auto& [facts, progress] = profile.processes[index];
    at_safe_points |= facts.at_safe_points;
    if ((facts.events & bit(Event::cpu)) != 0 && !profile.filtered)
      unsampled +=
          progress.process_cpu - std::min(progress.process_cpu, totals[index].weight + progress.agent_cpu);
    unfinished += progress.finished ? 0 : 1;
    inlining_known &= facts.inlining_known || facts.pid == 0;
  }
  if (profile.unreadable_bytes != 0) {
    notes.push_back(
        fmt::format("The recording is damaged or cut short: {} could not be read. The rest is shown.",
                    format_size(profile.unreadable_bytes)));
  } else if (unfinished != 0) {
    notes.push_back(fmt::format("The recording of {} ends abruptly, and may lack its last second.",
                                format_count(unfinished, "process")));
  } else if (unsampled > 100'000 && unsampled > totals[0].weight / 20) {
    notes.push_back(
        fmt::format("{} more of CPU time went to threads that ended, or blocked signals, before a sample.",
                    format_time(unsampled)));
  }
  if (at_safe_points) {
    notes.emplace_back(
        "Stacks were taken by suspending the runtime, which stops a thread only at a safe point. A method "
        "with no "
        "loop or call has its time given to its caller, and native frames are missing.");
  }
  if (!inlining_known && profile.heap_types.empty()) {
    notes.emplace_back(
        "Inlining is unknown, so inlined methods count as their callers. It is known for .NET 8 to 10 "
        "started with DOTNET_RichDebugInfo=1.");
  }
  return notes;
}

std::string description(const Profile& profile) {
  const std::vector<ProcessTotals> totals = totals_by_process(profile);
  std::string text = fmt::format("size            {}\n", format_size(profile.file_size));
  for (size_t event = 0; event < kEventCount; ++event) {
    const size_t count = profile.samples_by_event[event].size();
    if (profile.recorded(static_cast<Event>(event)))
      text += fmt::format("{:<15} {}\n", kEventNames[event], format_count(count, "sample"));
  }
  std::set<std::string_view> keys;
  std::vector<bool> seen(profile.label_sets.size());
  for (const Profile::Samples& samples : profile.samples_by_event) {
    for (const Profile::Sample& sample : samples) seen[sample.labels] = true;
  }
  for (size_t set = 0; set < seen.size(); ++set) {
    for (const record::Label& label : seen[set] ? profile.label_sets[set] : profile.label_sets[0])
      keys.insert(label.key);
  }
  if (!keys.empty()) text += fmt::format("labels          {}\n", fmt::join(keys, ", "));
  if (profile.imported) return text;
  uint64_t lost = 0;
  for (const auto& [cause, count] : profile.losses) lost += cause == LossCause::no_timer ? 0 : count;
  uint64_t pauses = 0;
  uint64_t paused = 0;
  for (const Profile::Marker& marker : profile.markers) {
    if (marker.name == record::kGcPauseMarker) ++pauses, paused += marker.duration;
  }
  text += fmt::format("lost            {}\n", format_count(lost, "sample"));
  text += fmt::format("whole stacks    {} of sampled time\n",
                      format_share(totals[0].whole_weight, totals[0].stacked_weight));
  text += fmt::format("GC              {}, {} in all\n", format_count(pauses, "pause"), format_time(paused));
  return text + process_rows(profile, totals);
}

}  // namespace sonde
