// CUPTI's host interface to the hardware counters: it plans how a chip collects some metrics, and
// works their values out from what was collected. It needs no GPU.
#pragma once

#include <gpuprof/status.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "lib/record/cupti/perf_library.h"

namespace gpuprof::impl {

// CUpti_ProfilerType. Each has its own list of metrics.
enum class PerfMode : int { kRanges = 0, kSampling = 1 };

// A configuration or counter data, in CUPTI's own encoding.
using PerfImage = std::vector<std::uint8_t>;

// Some metrics, named as ncu names them, and how one chip collects them. Not thread-safe.
class MetricPlan {
 public:
  // A name that the chip lacks is kInvalidArgument, with the nearest one in the remedy.
  static Result<std::unique_ptr<MetricPlan>> Make(std::shared_ptr<const PerfLibrary> perf,
                                                  PerfMode mode, const std::string& chip,
                                                  std::vector<std::string> metrics);
  MetricPlan(const MetricPlan&) = delete;
  MetricPlan& operator=(const MetricPlan&) = delete;
  ~MetricPlan();

  [[nodiscard]] const std::vector<std::string>& metrics() const { return metrics_; }
  // The same, as CUPTI takes them.
  [[nodiscard]] const std::vector<const char*>& metric_names() const { return names_; }
  [[nodiscard]] const PerfImage& config() const { return config_; }
  // How often the work must run for all of them to be collected.
  [[nodiscard]] std::size_t passes() const { return passes_; }

  // A value for each metric, for one range or sample of `data`. One that is missing is NaN.
  [[nodiscard]] Result<std::vector<double>> Evaluate(const PerfImage& data,
                                                     std::size_t index) const;
  [[nodiscard]] Result<std::string> RangeName(const PerfImage& data, std::size_t index) const;

 private:
  MetricPlan(std::shared_ptr<const PerfLibrary> perf, std::vector<std::string> metrics);
  Status Configure(const std::string& chip);

  std::shared_ptr<const PerfLibrary> perf_;
  std::vector<std::string> metrics_;
  std::vector<const char*> names_;
  void* host_ = nullptr;
  PerfImage config_;
  std::size_t passes_ = 0;
};

}  // namespace gpuprof::impl
