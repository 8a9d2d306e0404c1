// One device's GPU metrics, sample by sample, beside the work that ran in each.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <vector>

#include "lib/analyze/model.h"
#include "lib/format/sampled_metrics.h"

namespace gpuprof::impl {

// Samples and records of work agree on the time to within this.
inline constexpr std::int64_t kSampleSlackNs = 1000;

// A total for each metric, or NaN where it is missing. A percentage is held as the nanoseconds that
// its unit would have taken at its peak, so that all of them add up.
class SampledAmounts {
 public:
  double& operator[](Sampled metric) { return amounts_[IndexOf(metric)]; }
  double operator[](Sampled metric) const { return amounts_[IndexOf(metric)]; }
  [[nodiscard]] double dram_bytes() const {
    return (*this)[Sampled::kDramRead] + (*this)[Sampled::kDramWrite];
  }
  void operator+=(const SampledAmounts& other) {
    for (std::size_t i = 0; i < amounts_.size(); ++i) amounts_[i] += other.amounts_[i];
  }

 private:
  std::array<double, kSampledCount> amounts_{};
};

struct MetricSample {
  std::int64_t start = 0;
  std::int64_t end = 0;
  const MemoryEvent* row = nullptr;  // its first, for filters to test
  SampledAmounts amounts{};
  std::uint32_t work_count = 0;  // of the kernels, copies, memsets and prefetches that touch it
  std::int64_t work_ns = 0;      // the sum of their times in it
  bool foreign = false;          // it also counts work that the trace lacks
  bool incomplete = false;       // it lacks metrics that others have

  [[nodiscard]] std::int64_t duration() const { return end - start; }
  // How much of the time from `from` to `to` lies in it.
  [[nodiscard]] std::int64_t Overlap(std::int64_t from, std::int64_t to) const {
    return std::max<std::int64_t>(0, std::min(to, end) - std::max(from, start));
  }
};

struct SampledWork {
  const Event* event;
  Kind kind;
  std::int64_t earlier_end;  // the latest end of the work that starts before it; 0 if there is none
};

struct DeviceSamples {
  // The indexes of some samples.
  struct Span {
    std::size_t begin;
    std::size_t end;
  };

  std::vector<MetricSample> samples;  // in order, and apart; there may be holes between them
  std::vector<SampledWork> work;      // all of the device's that has times, in order of its start
  double dram_bytes_per_ns = 0;       // at its peak; NaN if that is unknown
  std::int64_t interval_ns = 0;       // the median; 0 if there are no samples

  std::array<bool, kSampledCount> has{};  // by metric: whether any sample does

  // The samples that may count some of an event.
  [[nodiscard]] Span Touching(const Event& event) const;
  // An index into `work`, which must hold the event.
  [[nodiscard]] std::size_t PlaceOf(const Event& event) const;
};

// By device, for each that has samples or GPU work. Empty if the process has no samples at all.
std::map<std::uint32_t, DeviceSamples> SamplesByDevice(const Model& model, const Process& process);

// A step of that: marks the samples that count more than the device's work in the trace explains.
void MarkForeignWork(const Model& model, const Process& process, DeviceSamples& device);

// Whether any process has samples.
bool HasMetricSamples(const Model& model);
// Whether it has samples, or says why those that were asked for are missing.
bool TellsOfMetrics(const Process& process);
bool TellsOfMetrics(const Model& model);

}  // namespace gpuprof::impl
