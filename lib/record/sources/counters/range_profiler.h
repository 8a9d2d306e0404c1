// CUPTI's Range Profiler in one context, with one level of ranges.
//
// A pop without a push, followed by another pass, destroys the program's context. So this tracks
// what CUPTI has been told, makes no call out of order whatever it is asked, and after any failure
// makes only the calls that wind it down.
#pragma once

#include <gpuprof/status.h>

#include <cstddef>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "lib/record/cupti/perf_host.h"
#include "lib/record/sources/counters/idle_context.h"

namespace gpuprof::impl {

// Not thread-safe. Each call waits for the context's work.
class RangeProfiler {
 public:
  // It has room for `ranges` ranges in each round.
  RangeProfiler(const PerfLibrary& perf, std::shared_ptr<const MetricPlan> plan,
                const IdleContext& context, std::size_t ranges)
      : perf_(perf), plan_(std::move(plan)), context_(context), room_(ranges) {}
  RangeProfiler(const RangeProfiler&) = delete;
  RangeProfiler& operator=(const RangeProfiler&) = delete;
  ~RangeProfiler();

  // The first failure, after which the other methods do nothing.
  [[nodiscard]] const Status& status() const { return status_; }
  void Fail(const Status& failure);

  // Whether it could stand in for a new one.
  [[nodiscard]] bool Serves(const MetricPlan& plan, const IdleContext& context,
                            std::size_t ranges) const;

  // A round measures some ranges, in as many passes as the plan needs.
  void BeginRound();
  void BeginPass();
  void Push(std::size_t key);
  void Pop();
  // Returns whether the round needs another.
  bool EndPass();
  // The plan's values by the ranges' keys. One that is missing is NaN.
  std::map<std::size_t, std::vector<double>> EndRound();

  // Ends whatever is open, and lets the counters go.
  Status Release();

 private:
  enum class Phase { kDisabled, kBetweenPasses, kInPass, kInRange };

  // Runs `step` in the idle context, if nothing has failed and the phase is `from`.
  template <class F>
  void Step(Phase from, F step);
  template <class Params>
  Status Call(Params& params);
  Status Configure();
  Status PopNow();
  Status StopNow();

  const PerfLibrary& perf_;
  const std::shared_ptr<const MetricPlan> plan_;
  const IdleContext context_;
  const std::size_t room_;
  void* profiler_ = nullptr;
  Phase phase_ = Phase::kDisabled;
  Status status_;
  std::size_t passes_ = 0;  // of this round
  bool round_done_ = false;
  std::unique_ptr<PerfImage> data_ = std::make_unique<PerfImage>();
};

}  // namespace gpuprof::impl
