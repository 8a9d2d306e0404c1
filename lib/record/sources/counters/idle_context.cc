#include "lib/record/sources/counters/idle_context.h"

#include "absl/cleanup/cleanup.h"

namespace gpuprof::impl {

Status CountersRefusedInCapture() {
  return {StatusCode::kFailedPrecondition,
          "A stream is being captured, and counting synchronizes, which would invalidate that.",
          "End the capture first, and count the graph's launch."};
}

Status IdleContext::Usable() const {
  if (capturing()) return CountersRefusedInCapture();
  if (facts_.contexts_destroyed == contexts_destroyed_) return {};
  return {StatusCode::kFailedPrecondition, "A CUDA context was destroyed during ProfileCounters.",
          "Reset the device, or destroy the context, after it has returned."};
}

Status IdleContext::Run(const std::function<Status()>& step) const {
  facts_.synchronizing = true;
  const absl::Cleanup let_captures_begin = [&] { facts_.synchronizing = false; };
  if (Status usable = Usable(); !usable.ok()) return usable;

  void* const callers = driver_.CurrentContext();
  if (callers != context_) driver_.Call("cuCtxSetCurrent", context_);
  const absl::Cleanup restore = [&] {
    if (callers != context_) driver_.Call("cuCtxSetCurrent", callers);
  };
  if (const int result = driver_.Call("cuCtxSynchronize")) {
    return {StatusCode::kFailedPrecondition, driver_.DescribeFailure("cuCtxSynchronize", result),
            "Fix that GPU error first."};
  }
  return step();
}

}  // namespace gpuprof::impl
