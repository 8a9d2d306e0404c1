// Timing that does not flake: repeated runs, judged by a confidence interval.
//
//   const auto timing = gpuprof::Compare([&] { Fused(); }, [&] { Naive(); });
//   gpuprof::Check(timing, gpuprof::expect::WallTimeRatio() <= 0.8);
//
// Each run is a Session of its own, so the callable need not synchronize. A run has three times:
//
//   GPU time    in which any kernel, copy or memset that it launched was running
//   GPU span    from the start of the first of those to the end of the last
//   wall time   from the call until it has returned and its work has ended
//
// A bound passes or fails only if it does so over the whole 99% interval of the median; else it is
// inconclusive.
#pragma once

#include <gpuprof/expect.h>
#include <gpuprof/options.h>
#include <gpuprof/range.h>
#include <gpuprof/session.h>
#include <gpuprof/version.h>

#include <chrono>
#include <functional>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <utility>
#include <vector>

namespace gpuprof {

struct TimingPlan {
  int runs = 40;  // of each callable; an interval takes at least 8
  int warm_up = 5;
  // Flushes the L2 cache of each GPU in use before every run, with a buffer of the cache's size.
  bool cold_cache = false;
  // Makes every verdict inconclusive if a GPU was throttled or shared, or if that is unknown.
  bool require_quiet_gpu = false;
};

// Nanoseconds for each run. Only Compare fills the baseline's, pair by pair.
struct Timing {
  Status status;                // why a run could not be measured, or the GPU was not quiet
  std::vector<double> runs_ns;  // GPU time
  std::vector<double> baseline_ns;
  std::vector<double> span_ns{};
  std::vector<double> baseline_span_ns{};
  std::vector<double> wall_ns{};
  std::vector<double> baseline_wall_ns{};
  std::vector<std::string> notes{};  // on a throttled or shared GPU; every verdict prints them
};

namespace internal {
template <class T>
Metric<T> TimingMetric(Quantity quantity) {
  Query query;
  query.subject = Subject::kTiming;
  query.quantity = quantity;
  return Access::Make<Metric<T>>(std::move(query));
}
}  // namespace internal

namespace expect {

// Medians of the first callable's times.
inline Metric<std::chrono::nanoseconds> GpuTime() {
  return internal::TimingMetric<std::chrono::nanoseconds>(internal::Quantity::kGpuTime);
}
inline Metric<std::chrono::nanoseconds> GpuSpan() {
  return internal::TimingMetric<std::chrono::nanoseconds>(internal::Quantity::kGpuSpan);
}
inline Metric<std::chrono::nanoseconds> WallTime() {
  return internal::TimingMetric<std::chrono::nanoseconds>(internal::Quantity::kWallTime);
}

// Medians, over pairs of runs, of the first callable's time divided by the second's. TimeRatio is
// that of GPU time, and its verdict says so if wall time moved the other way.
inline Metric<double> TimeRatio() {
  return internal::TimingMetric<double>(internal::Quantity::kTimeRatio);
}
inline Metric<double> GpuSpanRatio() {
  return internal::TimingMetric<double>(internal::Quantity::kGpuSpanRatio);
}
inline Metric<double> WallTimeRatio() {
  return internal::TimingMetric<double>(internal::Quantity::kWallTimeRatio);
}

}  // namespace expect

GPUPROF_API Verdict Check(const Timing& timing, const Expectation& expectation);

#ifndef GPUPROF_DISABLE
namespace impl {
class BenchState;
}
#endif

namespace internal {

// The range around each run, which puts the call on the same clock as its work.
inline constexpr char kTimedRunRange[] = "gpuprof timed run";

enum class RunRole { kSetUp, kWarmUp, kFirst, kBaseline };
// Fails unless all of the trace's work was recorded, and so has ended. Appends its times to those
// of kFirst or kBaseline.
GPUPROF_API Status AddRun(const Trace& trace, RunRole role, Timing& timing);

#ifndef GPUPROF_DISABLE
// The GPUs that runs are timed on.
class GPUPROF_API Bench {
 public:
  explicit Bench(const Options& options);
  Status FlushCaches();
  // Looks for throttling and for other processes, unless it has only just done so.
  void Watch();
  // Looks once more, and puts what it saw into `timing`.
  void Report(bool require_quiet_gpu, Timing& timing);

 private:
  std::shared_ptr<impl::BenchState> data_;
};
#else
inline namespace disabled {
class Bench {
 public:
  explicit Bench(const Options&) {}
  Status FlushCaches() { return {}; }
  void Watch() {}
  void Report(bool, Timing&) {}
};
#endif

// Takes runs one by one, and does nothing more once one has failed.
class Stopwatch {
 public:
  Stopwatch(const TimingPlan& plan, const Options& options, const std::function<void()>& set_up)
      : plan_(plan), options_(options), set_up_(set_up), bench_(options) {}

  [[nodiscard]] bool ok() const { return timing_.status.ok(); }

  template <class F>
  void Run(F& fn, RunRole role) {
    Prepare();
    if (!ok()) return;
    const auto timed = [&] {
      const Range run(kTimedRunRange);
      fn();
    };
    const Trace trace = Profile(timed, options_);
    if (role != RunRole::kWarmUp && trace.status().ok()) bench_.Watch();
    timing_.status = AddRun(trace, role, timing_);
  }

  Timing Finish() {
    if (ok()) bench_.Report(plan_.require_quiet_gpu, timing_);
    return std::move(timing_);
  }

 private:
  void Prepare() {
    // In a Session, since that waits for the set-up's work, and no longer than the deadline.
    if (ok() && set_up_)
      timing_.status = AddRun(Profile(set_up_, options_), RunRole::kSetUp, timing_);
    if (ok() && plan_.cold_cache) timing_.status = bench_.FlushCaches();
  }

  const TimingPlan& plan_;
  const Options& options_;
  const std::function<void()>& set_up_;
  Bench bench_;
  Timing timing_;
};

#ifdef GPUPROF_DISABLE
}  // namespace disabled
#endif
}  // namespace internal

// Each Session takes `options`. `set_up` is called before every run, and neither it nor its GPU
// work is timed. An exception from a callable passes on.
template <class F>
Timing Repeat(F&& fn, const TimingPlan& plan = {}, const Options& options = {},
              const std::function<void()>& set_up = {}) {
  using Role = internal::RunRole;
  internal::Stopwatch watch(plan, options, set_up);
  for (int run = -plan.warm_up; run < plan.runs && watch.ok(); ++run)
    watch.Run(fn, run < 0 ? Role::kWarmUp : Role::kFirst);
  return watch.Finish();
}

// Runs the two in turn, swapping their order each round so that drift and caches favour neither.
template <class F, class G>
Timing Compare(F&& fn, G&& baseline, const TimingPlan& plan = {}, const Options& options = {},
               const std::function<void()>& set_up = {}) {
  using Role = internal::RunRole;
  internal::Stopwatch watch(plan, options, set_up);
  for (int run = -plan.warm_up; run < plan.runs && watch.ok(); ++run) {
    for (int turn = 0; turn < 2; ++turn) {
      if ((run + turn) % 2 == 0) {
        watch.Run(fn, run < 0 ? Role::kWarmUp : Role::kFirst);
      } else {
        watch.Run(baseline, run < 0 ? Role::kWarmUp : Role::kBaseline);
      }
    }
  }
  return watch.Finish();
}

}  // namespace gpuprof
