#include "profile/categories.h"

#include <algorithm>
#include <optional>

#include "recording/script_name.h"

namespace sonde {
namespace {

bool starts_with_any(std::string_view name, std::initializer_list<std::string_view> prefixes) {
  return std::ranges::any_of(prefixes, [&](std::string_view prefix) { return name.starts_with(prefix); });
}

bool is_framework(const std::string& assembly) {
  return assembly == "System" || assembly == kNodeModule ||
         (starts_with_any(assembly, {"System.", "Microsoft.AspNetCore", "Microsoft.Extensions.",
                                     "Microsoft.Win32.", "Microsoft.CSharp", "Microsoft.VisualBasic",
                                     "Microsoft.Net.Http.", "FSharp.Core", "mscorlib", "Mono."}) &&
          assembly != "System.Management.Automation");
}

// In a NativeAOT program all of it is in one file, and only the symbols tell.
std::optional<Category> by_linked_name(const std::string& name) {
  if (starts_with_any(name, {"WKS::", "SVR::"})) return Category::gc;
  if (starts_with_any(name,
                      {"S_P_", "System_", "Microsoft_AspNetCore", "Microsoft_Extensions_", "String__"})) {
    return Category::framework;
  }
  if (starts_with_any(name, {"Rhp", "RhNew", "RhAlloc"})) return Category::runtime;
  return std::nullopt;
}

// V8's collector and compilers are in the one library, and share their threads.
Category by_v8_name(std::string_view name) {
  constexpr std::string_view kInternal = "v8::internal::";
  const size_t at = name.find(kInternal);
  if (at == name.npos || at > name.find('(')) return Category::runtime;
  name.remove_prefix(at + kInternal.size());
  if (starts_with_any(name, {"Heap::CollectGarbage", "ConcurrentMarking", "IncrementalMarking::", "Scavenge",
                             "MarkCompact", "MinorMarkSweep", "Sweeper::", "PageEvacuationJob",
                             "PointersUpdatingJob", "ParallelClearingJob", "ArrayBufferSweeper::Sweeping"}))
    return Category::gc;
  return starts_with_any(name, {"compiler::", "maglev::", "baseline::", "Compiler::", "OptimizingCompile",
                                "Deoptimizer::", "RegExpImpl::Compile"})
             ? Category::jit
             : Category::runtime;
}

// The framework's methods that say why a thread has blocked beneath them.
std::optional<Category> wait_in(std::string_view name) {
  if (starts_with_any(
          name,
          {"System.Threading.LowLevelLifoSemaphore.Wait",
           "System.Threading.PortableThreadPool.GateThread.GateThreadStart",
           "System.Threading.PortableThreadPool.WaitThread.WaitThreadStart",
           "System.Threading.TimerQueue.TimerThread", "System.Threading.Timer.Scheduler.SchedulerThread",
           "System.Net.Sockets.SocketAsyncEngine.EventLoop",
           "System.Diagnostics.Tracing.CounterGroup.PollForValues",
           "System.Diagnostics.Metrics.AggregationManager.CollectWorker",
           "System.IO.FileSystemWatcher.RunningInstance.",
           "Microsoft.AspNetCore.Server.Kestrel.Core.Internal.Infrastructure.Heartbeat.TimerLoop",
           "Microsoft.AspNetCore.Builder.WebApplication.Run(",
           "Microsoft.Extensions.Hosting.HostingAbstractionsHostExtensions.Run(",
           "Microsoft.Extensions.Logging.Console.ConsoleLoggerProcessor.TryDequeue"})) {
    return Category::idle;
  }
  if (starts_with_any(
          name, {"System.Threading.Monitor.Enter", "System.Threading.Monitor.TryEnter",
                 "System.Threading.Monitor.try_enter", "System.Threading.Lock.", "System.Threading.SpinLock.",
                 "System.Threading.ReaderWriterLock", "System.Threading.LowLevelLock.", "pthread_mutex_",
                 "pthread_rwlock_", "___pthread_mutex_", "___pthread_rwlock_"})) {
    return Category::lock;
  }
  if (name.starts_with("v8::internal::FutexEmulation::Wait")) return Category::waiting;
  if (name.starts_with("System.Threading.Thread.Sleep")) return Category::sleeping;
  if (starts_with_any(name, {"System.Net.Sockets.Socket.", "System.Net.Sockets.SocketAsyncContext.Perform"}))
    return Category::io;
  if (starts_with_any(name, {"System.Threading.Tasks.Task.InternalWait",
                             "System.Threading.Tasks.Task.SpinThenBlockingWait",
                             "System.Threading.Tasks.Task.Wait", "System.Threading.WaitHandle.",
                             "System.Threading.Monitor.Wait", "System.Threading.SemaphoreSlim.Wait",
                             "System.Threading.ManualResetEventSlim.Wait", "System.Threading.Thread.Join"})) {
    return Category::waiting;
  }
  return std::nullopt;
}

// The outermost blocking call beneath the program's own code wins: a Task.Wait is not its inner Monitor.Wait.
std::vector<std::optional<Category>> waits_by_stack(const Profile& profile,
                                                    const std::vector<Category>& categories) {
  std::vector<std::optional<Category>> by_function;
  for (const Profile::Function& function : profile.functions) by_function.push_back(wait_in(function.name));
  std::vector<std::optional<Category>> waits(profile.stacks.size());
  // A thread of the runtime's own that runs no managed code is waiting for work.
  enum Seen : uint8_t { kManaged = 1, kRuntime = 2 };
  std::vector<uint8_t> seen(waits.size());
  for (size_t index = 1; index < waits.size(); ++index) {
    const auto [caller, frame] = profile.stacks[index];
    const Profile::Module& module = profile.module_of(frame);
    const bool of_runtime = module.kind == ModuleKind::runtime || module.name == "libSystem.Native.so" ||
                            categories[index] == Category::gc;
    const bool managed =
        frame == Profile::kTruncated || (is_managed(profile, frame) && categories[index] != Category::gc);
    seen[index] = seen[caller] | (managed ? kManaged : 0) | (of_runtime ? kRuntime : 0);
    const bool inherits =
        waits[caller] && seen[caller] != kRuntime && own_category(profile, frame) != Category::user;
    waits[index] = inherits ? waits[caller] : by_function[profile.frames[frame].function];
    if (seen[index] == kRuntime) waits[index] = Category::idle;
  }
  return waits;
}

}  // namespace

std::optional<Category> own_category(const Profile& profile, Profile::Index frame) {
  const Profile::Function& function = profile.function_of(frame);
  const Profile::Module& module = profile.module_of(frame);
  if (function.module == 0) {
    if (function.name.starts_with("[stub")) return std::nullopt;
    if (function.name.starts_with("[dynamic]") || function.name == kUnnamedScript) return Category::user;
    if (!function.name.starts_with('[')) return std::nullopt;  // a type
    if (function.name == "[native code]") return Category::native;
    return function.name == "[start-up]" ? Category::runtime : Category::unknown;
  }
  if (module.kind == ModuleKind::jit) return Category::jit;
  if (module.kind == ModuleKind::runtime) return by_v8_name(function.name);
  if (module.kind != ModuleKind::managed) return Category::native;
  const auto linked = profile.frames[frame].tier == Tier::none ? by_linked_name(function.name) : std::nullopt;
  return linked.value_or(is_framework(module.name) ? Category::framework : Category::user);
}

bool is_managed(const Profile& profile, Profile::Index frame) {
  return profile.frames[frame].tier != Tier::none || profile.module_of(frame).kind == ModuleKind::managed;
}

Categories::Categories(const Profile& profile) : by_stack_(profile.stacks.size(), Category::unknown) {
  std::vector<std::optional<Category>> by_frame;
  for (size_t frame = 0; frame < profile.frames.size(); ++frame)
    by_frame.push_back(own_category(profile, frame));
  for (size_t index = 1; index < by_stack_.size(); ++index) {
    const Category caller = by_stack_[profile.stacks[index].caller];
    const Category own = by_frame[profile.stacks[index].frame].value_or(caller);
    // The C library works for the runtime that calls it, and the runtime for the JIT or the GC.
    const bool in_runtime = caller == Category::jit || caller == Category::gc || caller == Category::runtime;
    if (profile.stacks[index].caller == 0 &&
        profile.function_of(profile.stacks[index].frame).name == "[native code]")
      native_stack_ = index;
    by_stack_[index] = in_runtime && (own == Category::native || own == Category::runtime) ? caller : own;
  }
  if (!profile.samples(Event::wall).empty() || !profile.samples(Event::lock).empty())
    wait_by_stack_ = waits_by_stack(profile, by_stack_);
  for (const Profile::Thread& thread : profile.threads) {
    of_runtime_.push_back(thread.name.starts_with(".NET ") || thread.runtime_id == 0);
    collects_.push_back(thread.name == ".NET BGC" || thread.name == ".NET Server GC" ||
                        thread.name == "SGen worker");
  }
}

Category Categories::of(const Profile::Sample& sample, Event event) const {
  if (event == Event::wall || event == Event::lock) {
    const std::optional<Category> wait = sample.stack == native_stack_ && of_runtime_[sample.thread]
                                             ? Category::idle
                                             : wait_by_stack_[sample.stack];
    switch (sample.state) {
      case ThreadState::sleeping: return wait.value_or(Category::sleeping);
      case ThreadState::waiting: return wait.value_or(Category::waiting);
      case ThreadState::gc_paused: return wait.value_or(Category::gc_paused);
      case ThreadState::lock_wait: return Category::lock;
      case ThreadState::io: return wait == Category::idle ? Category::idle : Category::io;
      case ThreadState::idle: return Category::idle;
      default: break;
    }
  }
  const Category category = by_stack_[sample.stack];
  if (category == Category::user || category == Category::framework) return category;
  if (sample.state == ThreadState::gc || collects_[sample.thread]) return Category::gc;
  return sample.state == ThreadState::jit ? Category::jit : category;
}

}  // namespace sonde
