// Chooses the metrics that ProfileCounters collects on a device, and plans their passes.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <vector>

#include "lib/record/cupti/perf_host.h"

namespace gpuprof::impl {

struct CounterPlan {
  std::shared_ptr<const PerfLibrary> perf;
  std::shared_ptr<const MetricPlan> metrics;
  // For each metric, its name in the trace. Some chips have their own for the usual ones.
  std::vector<std::string> stored_names;
};

// It keeps the latest plan, since tests ask for the same one over and over. Not thread-safe.
class CounterPlans {
 public:
  // The usual counters, as far as the chip has them, and `asked`. Good until the next call.
  Result<const CounterPlan*> For(const CuptiLibrary& cupti, std::uint32_t device,
                                 const std::vector<std::string>& asked, bool flops);
  // Before CUPTI is finalized. A profiler that outlives it spoils the next attachment's times.
  void Detach();

 private:
  std::tuple<std::string, std::vector<std::string>, bool> key_;  // the chip, and what was asked
  CounterPlan plan_;
};

}  // namespace gpuprof::impl
