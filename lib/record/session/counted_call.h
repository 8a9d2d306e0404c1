// ProfileCounters: one call of a function that is traced, and more that are counted.
#pragma once

#include <gpuprof/options.h>
#include <gpuprof/status.h>
#include <gpuprof/trace.h>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "lib/record/session/runtime.h"
#include "lib/record/sources/counters/counting_pass.h"

namespace gpuprof::impl {

// The traced call comes first. It warms the work up, shows which ranges there are, and is all that
// happens if the counters cannot be had. Its window then ends, and stays unwritten until the
// values are in.
//
// An exception from the function passes through, and the destructor undoes whatever is under way.
class CountedCall {
 public:
  CountedCall(Runtime& runtime, const Options& options);
  CountedCall(const CountedCall&) = delete;
  CountedCall& operator=(const CountedCall&) = delete;
  ~CountedCall();

  Trace Run(const std::function<void()>& fn);

 private:
  // Runs gpuprof's own part of the work, whose exceptions must not pass for the function's.
  void Attempt(const std::function<Status()>& step);
  [[nodiscard]] bool counting() const;

  Status Prepare();
  Status PauseKernelTracing();
  void TakeProfiler();
  [[nodiscard]] bool MayKeepProfiler() const;
  void CountRound(const RangeScript::Round& round, const std::function<void()>& fn);
  void WindDown();
  void Store();

  Runtime& runtime_;
  std::shared_ptr<SessionState> session_;
  WindowPtr window_;
  Status failure_;  // the first
  bool has_turn_ = false;
  bool tracing_paused_ = false;
  bool finished_ = false;  // every round, without a failure

  std::uint32_t contexts_destroyed_ = 0;  // before the first call
  std::optional<RangeScript> script_;
  std::vector<RangeScript::Round> rounds_;
  Shape where_;  // the device and the context
  const CounterPlan* plan_ = nullptr;
  std::optional<IdleContext> context_;
  std::unique_ptr<RangeProfiler> profiler_;
  std::map<std::size_t, std::vector<double>> values_;  // by the script's entry
};

}  // namespace gpuprof::impl
