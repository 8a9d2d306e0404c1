// Timing that does not flake: repeated runs of GPU time, judged by a confidence interval.
//
//   const auto timing = gpuprof::Compare([&] { Fused(); }, [&] { Naive(); });
//   gpuprof::Check(timing, gpuprof::expect::TimeRatio() <= 0.8);
//
// A run's GPU time is the time in which any kernel, copy or memset that it launched was running.
// Each run is a Session of its own, so the callable need not synchronize. A bound passes or fails
// only if it does so over the whole 99% interval of the median; else it is inconclusive.
#pragma once

#include <gpuprof/expect.h>
#include <gpuprof/session.h>
#include <gpuprof/version.h>

#include <chrono>
#include <optional>
#include <ostream>
#include <vector>

namespace gpuprof {

struct TimingPlan {
  int runs = 40;  // of each callable; an interval takes at least 8
  int warm_up = 5;
};

// Nanoseconds of GPU time for each run. Only Compare fills `baseline_ns`, pair by pair.
struct Timing {
  Status status;  // why a run could not be measured
  std::vector<double> runs_ns;
  std::vector<double> baseline_ns;
};

namespace expect {

// The median GPU time of the first callable.
inline Metric<std::chrono::nanoseconds> GpuTime() {
  return internal::Access::Make<Metric<std::chrono::nanoseconds>>(
      internal::Query{internal::Subject::kTiming, internal::Quantity::kGpuTime, {}, {}, {}, {}});
}
// The median, over pairs of runs, of the first callable's time divided by the second's.
inline Metric<double> TimeRatio() {
  return internal::Access::Make<Metric<double>>(
      internal::Query{internal::Subject::kTiming, internal::Quantity::kTimeRatio, {}, {}, {}, {}});
}

}  // namespace expect

GPUPROF_API Verdict Check(const Timing& timing, const Expectation& expectation);

namespace internal {
// Appends the trace's GPU time to `times`, if given.
GPUPROF_API Status AddGpuTime(const Trace& trace, std::vector<double>* times);
}  // namespace internal

template <class F>
Timing Repeat(F&& fn, const TimingPlan& plan = {}) {
  Timing timing;
  for (int run = -plan.warm_up; run < plan.runs && timing.status.ok(); ++run) {
    timing.status = internal::AddGpuTime(Profile(fn), run < 0 ? nullptr : &timing.runs_ns);
  }
  return timing;
}

// Runs the two in turn, swapping their order each round so that drift and caches favour neither.
template <class F, class G>
Timing Compare(F&& fn, G&& baseline, const TimingPlan& plan = {}) {
  Timing timing;
  for (int run = -plan.warm_up; run < plan.runs; ++run) {
    for (int turn = 0; turn < 2; ++turn) {
      const bool first = (run + turn) % 2 == 0;
      std::vector<double>* times = first ? &timing.runs_ns : &timing.baseline_ns;
      timing.status =
          internal::AddGpuTime(first ? Profile(fn) : Profile(baseline), run < 0 ? nullptr : times);
      if (!timing.status.ok()) return timing;
    }
  }
  return timing;
}

}  // namespace gpuprof
