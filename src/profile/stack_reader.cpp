#include "profile/stack_reader.h"

#include <algorithm>

namespace sonde {
namespace {

using Index = Profile::Index;

// Methods that only pass control on to a continuation or a work item.
bool is_plumbing(std::string_view name) {
  constexpr std::string_view kTypes[] = {
      "System.Runtime.CompilerServices.Async",

      "System.Runtime.CompilerServices.PoolingAsync",
      "System.Runtime.CompilerServices.YieldAwaitable.",
      "System.Threading.ExecutionContext.Run",
      "System.Threading.PortableThreadPool.WorkerThread.Worker",
      "System.Threading.QueueUserWorkItemCallback",
      "System.Threading.Tasks.AwaitTaskContinuation",
      "System.Threading.Tasks.Sources.ManualResetValueTaskSourceCore",
      "System.Threading.Tasks.SynchronizationContextAwaitTaskContinuation",
      "System.Threading.Tasks.TaskSchedulerAwaitTaskContinuation",
      "System.Threading.Tasks.UnwrapPromise",
      "System.Threading.Tasks.Task.DelayPromise.Complete",
      "System.Threading.Thread.StartCallback",
      "System.Threading.TimerQueueTimer.",
      "System.Threading.TimerQueue.FireNextTimers",
      "System.Threading.Thread.StartHelper.",
      "System.Threading.ThreadPool..cctor.",
      "System.Threading.ThreadPoolWorkQueue.Dispatch",
      "Builtins_AsyncFunction",
      "Builtins_CEntry",
      "Builtins_Call",
      "Builtins_Construct",
      "Builtins_Interpreter",
      "Builtins_JS",
      "Builtins_PromiseFulfillReactionJob",
      "Builtins_RunMicrotasks",
      "v8::Function::Call(",
      "v8::internal::(anonymous namespace)::Invoke",
      "v8::internal::Builtin_HandleApiCall",
      "v8::internal::Execution::",
      "v8::internal::FunctionCallbackArguments::Call",
      "v8::internal::MicrotaskQueue::",
  };
  constexpr std::string_view kTaskMethods[] = {".Execute",          ".InnerInvoke", ".Finish",
                                               ".RunContinuations", ".RunOrQueue",  ".TrySetResult",
                                               "..cctor.lambda"};
  if (std::ranges::any_of(kTypes, [&](std::string_view type) { return name.starts_with(type); })) return true;
  return (name.starts_with("System.Threading.Tasks.Task.") ||
          name.starts_with("System.Threading.Tasks.Task<")) &&
         std::ranges::any_of(kTaskMethods,
                             [&](std::string_view method) { return name.find(method) != name.npos; });
}

}  // namespace

StackReader::StackReader(const Profile& profile, Detail detail) : profile_(profile), detail_(detail) {
  for (const Profile::Function& function : profile.functions) {
    plumbing_.push_back(is_plumbing(function.name));
    nameless_.push_back(function.module != 0 && function.name.starts_with('[') &&
                        function.name.ends_with(']'));
  }
  for (const Profile::Module& module : profile.modules) {
    blocks_.push_back(module.kind == ModuleKind::runtime || module.name == "libSystem.Native.so" ||
                      module.name.starts_with("libc.so") || module.name.starts_with("libpthread.so"));
  }
}

void StackReader::fold(Category category) {
  const auto managed = [&](Index frame) { return is_managed(profile_, frame); };
  const auto root = frames_.begin() + (frames_.front() == Profile::kTruncated ? 1 : 0);
  if (is_wait(category)) {
    while (frames_.end() - root > 1 && blocks_[profile_.function_of(frames_.back()).module])
      frames_.pop_back();
    frames_.push_back(Profile::kFirstWait + static_cast<Index>(category) -
                      static_cast<Index>(Category::sleeping));
  } else if (category == Category::jit || category == Category::gc) {
    const auto last_managed = std::find_if(frames_.rbegin(), std::make_reverse_iterator(root), managed);
    frames_.erase(last_managed.base(), frames_.end());
    frames_.push_back(category == Category::jit ? Profile::kJit : Profile::kGc);
  }
  const auto first_managed = std::ranges::find_if(frames_, managed);
  if (first_managed != frames_.end() && frames_.front() != Profile::kTruncated) {
    frames_.erase(frames_.begin(), first_managed);
  }
  size_t kept = 0;
  for (size_t i = 0; i < frames_.size(); ++i) {
    const Profile::Frame& frame = profile_.frames[frames_[i]];
    if (plumbing_[frame.function] && i + 1 < frames_.size()) continue;
    // An async method starts its own state machine, which bears its name.
    const Profile::Frame& caller = profile_.frames[kept == 0 ? 0 : frames_[kept - 1]];
    if (frame.state_machine && !caller.state_machine && caller.function == frame.function) --kept;
    frames_[kept++] = frames_[i];
  }
  frames_.resize(kept);
}

std::span<const Index> StackReader::frames(const StackWeight& stack) {
  frames_.clear();
  for (Index at = stack.stack; at != 0; at = profile_.stacks[at].caller) {
    const Index frame = profile_.stacks[at].frame;
    if (frames_.empty() || frames_.back() != frame || !nameless_[profile_.frames[frame].function])
      frames_.push_back(frame);
  }
  std::ranges::reverse(frames_);
  if (detail_ == Detail::folded) fold(stack.category);
  return frames_;
}

}  // namespace sonde
