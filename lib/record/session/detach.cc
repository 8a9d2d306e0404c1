#include "lib/record/session/detach.h"

#include <unistd.h>

#include <algorithm>
#include <memory>
#include <optional>
#include <string>

#include "absl/cleanup/cleanup.h"
#include "lib/record/host/process.h"

namespace gpuprof::impl {
namespace {

using namespace std::chrono_literals;  // NOLINT(google-build-using-namespace)

Status Refusal(const std::string& why, const char* remedy) {
  return {StatusCode::kFailedPrecondition, "Detach refused: " + why, remedy};
}

Status CaptureIsOpen() {
  return Refusal("a stream is being captured, and synchronizing would invalidate that.",
                 "End the capture first.");
}

// On the control thread. Graphs have survived cuptiFinalize when they were replayed before and
// after it, but a replay during it has never been tried.
Status CheckSafe(const Pipeline& pipeline, std::uint32_t caller,
                 const std::function<bool()>& any_session) {
  if (pipeline.facts.sampling_lines) {
    return Refusal("hot lines have been sampled, and ending that sampling can hang the process.",
                   "Leave CUPTI attached, or record without hot lines.");
  }
  if (pipeline.facts.counters_kept) {
    return Refusal("ProfileCounters has kept the GPU's counters.",
                   "Call it once more, without GPUPROF_KEEP_COUNTERS.");
  }
  if (any_session()) return Refusal("a Session is open.", "Stop every Session first.");
  if (pipeline.controller.AnyWindowLive())
    return Refusal("a Session is still waiting for its work.", "Try again later.");
  if (pipeline.facts.open_captures > 0) return CaptureIsOpen();
  std::optional<std::uint32_t> replaying;
  pipeline.facts.graph_replaying_threads.ForEach([&](std::uint32_t thread) {
    if (thread != caller && ThreadIsAlive(thread)) replaying = thread;
  });
  if (!replaying) return {};
  return Refusal("thread " + std::to_string(*replaying) +
                     " has replayed CUDA graphs and is still alive, and a replay during "
                     "cuptiFinalize is not known to be safe.",
                 "Detach from that thread, or join it first.");
}

// Nothing can hold back a thread that begins to replay during cuptiFinalize. So once a graph has
// been seen, only the thread that replays it may detach.
Status CheckSafeUnannounced(const Pipeline& pipeline, std::uint32_t caller) {
  if (!pipeline.facts.has_context)
    return Refusal("CUDA had not finished starting.", "It is tried again after the next window.");
  const bool caller_replays = pipeline.facts.graph_replaying_threads.Find(caller) != nullptr;
  if (!pipeline.facts.has_graphs || caller_replays) return {};
  return Refusal(
      "the program uses CUDA graphs, and a replay during cuptiFinalize is not known to be safe.",
      "Have the windows follow a range on the thread that replays them, with GPUPROF_CAPTURE "
      "(--capture).");
}

// On the control thread.
Status Finalize(Pipeline& pipeline, const std::function<Status()>& check, Deadline deadline) {
  // Never after the caller has given up, and gone on to replay graphs.
  const auto still_safe = [&] {
    return Passed(deadline - 1s) ? Refusal("CUPTI was too slow.", "Try again later.") : check();
  };
  if (Status safe = still_safe(); !safe.ok()) return safe;
  pipeline.controller.DetachProducers();
  pipeline.counter_plans.Detach();
  if (Status safe = still_safe(); !safe.ok()) return safe;
  return pipeline.cupti.Finalize();
}

// cuptiFinalize would wait for the GPU too, but without a limit and holding up every launch. This
// waits on a thread of its own, which can be left behind.
Status AwaitIdleGpu(Pipeline& pipeline, void* callers_context, Deadline deadline) {
  CudaFacts& facts = pipeline.facts;
  facts.synchronizing = true;
  const absl::Cleanup done = [&] { facts.synchronizing = false; };
  if (facts.open_captures > 0) return CaptureIsOpen();

  const Driver& driver = pipeline.cupti.driver();
  const auto spawn = [](std::function<void()> task) { Spawn("gpuprof-sync", std::move(task)); };
  const std::optional<Status> idle = RunUntil(deadline, spawn, [&driver, &facts, callers_context] {
    const int result = driver.InEachContext(callers_context, [&] {
      // Once the caller has given up, captures may begin again.
      return facts.synchronizing ? driver.Call("cuCtxSynchronize") : 0;
    });
    if (result == 0) return Status();
    return Refusal(driver.DescribeFailure("cuCtxSynchronize", result), "Fix that GPU error first.");
  });
  return idle.value_or(Refusal("GPU work was still running at the deadline.",
                               "Let it end first, or raise GPUPROF_DEADLINE."));
}

}  // namespace

Status DetachCupti(Pipeline& pipeline, std::chrono::nanoseconds patience,
                   const std::function<bool()>& any_session) {
  const Deadline deadline = After(14s);
  const auto caller = static_cast<std::uint32_t>(gettid());
  const auto check = [&pipeline, caller, any_session] {
    return CheckSafe(pipeline, caller, any_session);
  };
  const Result<bool> attached =
      pipeline.controller.Run("detaching", After(2s), [&pipeline, check]() -> Result<bool> {
        if (Status safe = check(); !safe.ok() && pipeline.cupti.attached()) return safe;
        if (Status health = pipeline.cupti.Health(); !health.ok()) return health;
        return pipeline.cupti.attached();
      });
  if (!attached.ok() || !*attached) return attached.status();

  const Deadline work_deadline = After(std::clamp<std::chrono::nanoseconds>(patience, 100ms, 8s));
  Status idle = AwaitIdleGpu(pipeline, pipeline.cupti.driver().CurrentContext(), work_deadline);
  if (!idle.ok()) return idle;

  return pipeline.controller.Run("detaching", deadline, [&pipeline, check, deadline] {
    if (!pipeline.cupti.attached()) return Status();
    Status finalized = Finalize(pipeline, check, deadline);
    if (pipeline.cupti.attached()) return finalized;
    pipeline.facts.stream_goes_on = false;
    pipeline.writer.BeginNewStream(std::min(deadline, After(1s)));
    return finalized;
  });
}

// It does not synchronize first, which would invalidate a capture that began while it was detached.
Status DetachCuptiBetweenWindows(Pipeline& pipeline, const std::function<bool()>& any_session) {
  const Deadline deadline = After(14s);
  const auto caller = static_cast<std::uint32_t>(gettid());
  const auto check = [&pipeline, caller, any_session] {
    if (Status safe = CheckSafeUnannounced(pipeline, caller); !safe.ok()) return safe;
    if (pipeline.facts.context_error != 0)
      return Refusal("a CUDA context has died.", "Fix that GPU error first.");
    return CheckSafe(pipeline, caller, any_session);
  };
  return pipeline.controller.Run("detaching", deadline, [&pipeline, check, deadline] {
    Status health = pipeline.cupti.Health();
    if (!health.ok() || !pipeline.cupti.attached()) return health;
    pipeline.facts.stream_goes_on = true;
    return Finalize(pipeline, check, deadline);
  });
}

}  // namespace gpuprof::impl
