#include "profile/findings.h"

#include <fmt/core.h>

#include "profile/filters.h"
#include "profile/live_heap.h"
#include "terminal/units.h"

namespace sonde {
namespace {

// Less than this is not worth anyone's attention, whatever its share.
constexpr uint64_t kNoticeable = 100'000;

class Finder {
 public:
  Finder(const Profile& profile, const Group* known)
      : profile_(profile), elapsed_(std::max<uint64_t>(profile.end - profile.start, 1)) {
    if (known != nullptr) groups_[known->event] = *known;
  }

  std::vector<Finding> find() {
    // Lock events are exact, where the runtime has them.
    for (const Event event : {Event::lock, Event::wall}) {
      if (!found("sync over async")) sync_over_async(event);
      if (!found("lock convoy")) lock_convoy(event);
    }
    exception_storm();
    gc_pauses();
    jit();
    leak();
    return std::move(findings_);
  }

 private:
  bool found(std::string_view kind) const { return std::ranges::count(findings_, kind, &Finding::kind) != 0; }
  double threads_worth(uint64_t time) const {
    return static_cast<double>(time) / static_cast<double>(elapsed_);
  }

  template <class Test>
  Group stacks(Event event, Test test) {
    const auto [all, added] = groups_.try_emplace(event);
    if (added && profile_.recorded(event))
      all->second = std::move(select(profile_, {.event = event}).front());
    Group group{.event = event};
    for (const StackWeight& stack : all->second.stacks) {
      if (test(stack)) group.stacks.push_back(stack), group.weight += stack.weight;
    }
    return group;
  }
  Group stacks(Event event) {
    return stacks(event, [](const StackWeight&) { return true; });
  }
  Group stacks_in(Event event, Category category) {
    return stacks(event, [&](const StackWeight& stack) { return stack.category == category; });
  }

  // The frames from the site outwards, under the type or the call that it made.
  std::vector<std::string> spell(const Site& site, const StackWeight& stack) const {
    constexpr size_t kShown = 4;
    std::vector<std::string> names{site_title(profile_, site)};
    StackReader reader(profile_, Detail::folded);
    const auto frames = reader.frames(stack);
    auto frame = std::find_if(frames.rbegin(), frames.rend(), [&](Profile::Index at) {
      return profile_.frames[at].function == profile_.frames[site.frame].function;
    });
    while (frame != frames.rend() && ++frame != frames.rend() && names.size() < kShown)
      names.push_back(profile_.function_of(*frame).name);
    return names;
  }
  void add(std::string kind, std::string text, const Group& evidence) {
    const std::vector<SiteCost> sites = site_costs(profile_, evidence);
    findings_.push_back(
        {std::move(kind), std::move(text),
         sites.empty() ? std::vector<std::string>() : spell(sites[0].site, sites[0].heaviest)});
  }

  void sync_over_async(Event event) {
    if (profile_.samples(event).empty()) return;
    const auto with = [&](std::string_view method) {
      return stacks_with(profile_, [&](const std::string& name) { return name.starts_with(method); });
    };
    const std::vector<bool> in_pool = with("System.Threading.PortableThreadPool.WorkerThread.");
    const std::vector<bool> on_task = with("System.Threading.Tasks.Task.SpinThenBlockingWait");
    const Group blocked = stacks(event, [&](const StackWeight& stack) {
      return stack.category == Category::waiting && in_pool[stack.stack] && on_task[stack.stack];
    });
    if (blocked.weight < kNoticeable || threads_worth(blocked.weight) < 0.5) return;
    add("sync over async",
        fmt::format(
            "Pool threads were blocked on tasks for {}, {:.1f} of them on average. Await the task instead.",
            format_time(blocked.weight), threads_worth(blocked.weight)),
        blocked);
  }

  void lock_convoy(Event event) {
    const std::vector<SiteCost> sites = site_costs(profile_, stacks_in(event, Category::lock));
    // More than one thread queueing at a time is what tells a convoy from one long wait.
    if (sites.empty() || sites[0].weight < kNoticeable || threads_worth(sites[0].weight) < 1.25) return;
    findings_.push_back(
        {"lock convoy",
         fmt::format("Threads queued for one lock for {}, {:.1f} of them on average. Hold it for less time.",
                     format_time(sites[0].weight), threads_worth(sites[0].weight)),
         spell(sites[0].site, sites[0].heaviest)});
  }

  void exception_storm() {
    constexpr uint64_t kStorm = 1000;  // in all, and in each second
    const Group thrown = stacks(Event::exception);
    const auto rate = static_cast<uint64_t>(std::min(threads_worth(thrown.weight) * 1e6, 1e18));
    if (thrown.weight < kStorm || rate < kStorm) return;
    const SiteCost top = site_costs(profile_, thrown).front();
    add("exception storm",
        fmt::format("{} exceptions a second were thrown, {} of them {} at one site.", format_number(rate),
                    format_share(top.weight, thrown.weight), profile_.functions[top.site.leaf].name),
        thrown);
  }

  void gc_pauses() {
    std::vector<uint64_t> paused(profile_.processes.size());
    for (const Profile::Marker& marker : profile_.markers) {
      if (marker.name == record::kGcPauseMarker)
        paused[profile_.threads[marker.thread].process] += marker.duration;
    }
    const uint64_t worst = std::ranges::max(paused);
    if (worst < kNoticeable || threads_worth(worst) < 0.1 || !profile_.heap_types.empty()) return;
    // What survives is what makes a collection slow. Failing that, what is allocated, or what set collections
    // off.
    Group evidence = stacks(Event::survivors);
    if (evidence.weight == 0) evidence = stacks(Event::alloc);
    if (evidence.weight == 0)
      evidence = stacks_in(profile_.recorded(Event::cpu) ? Event::cpu : Event::wall, Category::gc);
    add("GC pauses",
        fmt::format("The GC paused the program for {}, {} of the time. See `sonde report --gc`.",
                    format_time(worst), format_share(worst, elapsed_)),
        evidence);
  }

  void jit() {
    const Group compiling = stacks_in(Event::cpu, Category::jit);
    const uint64_t cpu = groups_[Event::cpu].weight;
    if (compiling.weight < 3 * kNoticeable || compiling.weight < cpu / 4) return;
    add("JIT",
        fmt::format("Compiling took {}, {} of the CPU time.{}", format_time(compiling.weight),
                    format_share(compiling.weight, cpu),
                    profile_.processes.back().facts.runtime.starts_with(".NET")
                        ? " ReadyToRun would do much of it ahead."
                        : ""),
        compiling);
  }

  void leak() {
    const std::vector<Leak> leaks = find_leaks(profile_);
    if (leaks.empty()) return;
    const Leak& top = leaks.front();
    findings_.push_back(
        {"leak",
         fmt::format("Live {} objects grew by {} in {}, across full collections. See `sonde report --leaks`.",
                     profile_.functions[top.site.leaf].name, format_size(top.growth),
                     format_time(top.duration)),
         spell(top.site, top.live.heaviest)});
  }

  const Profile& profile_;
  const uint64_t elapsed_;
  std::map<Event, Group> groups_;
  std::vector<Finding> findings_;
};

}  // namespace

std::vector<Finding> find_findings(const Profile& profile, const Group* known) {
  return Finder(profile, known).find();
}

}  // namespace sonde
