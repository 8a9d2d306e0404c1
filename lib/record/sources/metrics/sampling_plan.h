// Chooses what to sample on a chip: as many of the metrics of lib/format/sampled_metrics.h as it
// has, and can collect at once.
#pragma once

#include <gpuprof/status.h>

#include <memory>
#include <string>
#include <vector>

#include "lib/format/sampled_metrics.h"
#include "lib/record/cupti/perf_host.h"

namespace gpuprof::impl {

struct SamplingPlan {
  std::shared_ptr<const MetricPlan> counters;
  std::vector<Sampled> metrics;  // what each of the counters stands for
  bool has_timer = true;         // otherwise intervals are given in cycles
};

Result<SamplingPlan> PlanSampling(const std::shared_ptr<const PerfLibrary>& perf,
                                  const std::string& chip);

}  // namespace gpuprof::impl
