// What the GPU metrics say of some GPU work, such as a kernel's runs or what a range launched.
//
// A sample is the work's own if nothing else ran in it. Own samples count whole: a kernel's traffic
// is not even over time, so a sample cannot be divided. Of the others, only bounds are known.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <map>
#include <optional>

#include "lib/analyze/device_samples.h"

namespace gpuprof::impl {

// The intervals that gpuprof may suggest, in microseconds.
inline constexpr std::array<std::int64_t, 13> kSuggestedIntervalsUs = {
    1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 2000, 5000, 10000};

// Times are those in which any of the work ran, added up over devices.
struct SampledTotals {
  std::int64_t count = 0;
  std::int64_t untimed = 0;  // how much of the work has no times
  bool mixed = false;        // it has kernels of several names
  std::int64_t busy_ns = 0;
  std::int64_t kernel_ns = 0;
  double peak_dram_bytes = 0;  // what DRAM could have moved in busy_ns

  // The busy time by its samples. The rest of it has none.
  std::int64_t own_ns = 0;
  std::int64_t shared_ns = 0;   // with other work in the trace
  std::int64_t foreign_ns = 0;  // with work that the trace lacks

  // In its own samples.
  SampledAmounts own;
  std::int64_t own_span_ns = 0;  // their whole length
  std::int64_t own_kernel_ns = 0;
  std::int64_t own_small_grid_ns = 0;  // of kernels with too few blocks to fill the device
  double own_peak_dram_bytes = 0;

  // Over all of its time, own or not.
  SampledAmounts least, most;
  double least_dram_bytes = 0, most_dram_bytes = 0;

  // Tracing adds instructions to each warp of a kernel.
  double least_added_instructions = 0, most_added_instructions = 0;

  std::int64_t interval_ns = 0;  // the longest that its devices were sampled at
  // By suggested interval: how much of the busy time is sure to lie in own samples.
  std::array<std::int64_t, kSuggestedIntervalsUs.size()> own_ns_at{};

  [[nodiscard]] std::int64_t sampled_ns() const { return own_ns + shared_ns + foreign_ns; }
  // Whether its own samples are so much longer than it that the idle GPU's traffic would show.
  [[nodiscard]] bool diluted() const;
  [[nodiscard]] bool all_own() const { return own_ns == busy_ns && untimed == 0; }
  // The longest interval, shorter than the trace's, that gives it this share of its time in own
  // samples. Nothing if no interval would.
  [[nodiscard]] std::optional<std::int64_t> IntervalToResolveNs(double share) const;
};

// Adds up one set of work, process by process. Within a process, it must come in order of its
// start.
class SampleTally {
 public:
  // `devices` are the process's, and must last until the next process's work, or until Finish.
  void Add(const Model& model, const Process& process,
           const std::map<std::uint32_t, DeviceSamples>& devices, Kind kind, const Event& work);
  // Lets go of the process's devices.
  const SampledTotals& Finish();

 private:
  // The work's part in a sample to which more of it may come.
  struct Part {
    std::size_t sample;
    std::uint32_t count = 0;
    std::int64_t work_ns = 0, busy_ns = 0, kernel_ns = 0, small_grid_ns = 0;
  };
  // Work with no other work between.
  struct Run {
    std::size_t first, last;  // in the device's work
    std::int64_t busy_ns = 0;
  };
  // The other work in a sample.
  enum class Company { kNobody, kTraced, kUntraced };
  struct OnDevice {
    std::deque<Part> parts;
    std::optional<Run> run;
    std::int64_t busy_until = 0, kernels_until = 0;
    std::int64_t unsampled_ns = 0;
  };

  void Spread(const DeviceSamples& device, const Event& work, Kind kind, bool small_grid);
  void Settle(const DeviceSamples& device, const Part& part);
  void Bound(const DeviceSamples& device, const MetricSample& sample, const Part& part,
             Company company);
  void BoundUnsampled(const DeviceSamples& device, std::int64_t unsampled_ns);
  void EndRun(const DeviceSamples& device, OnDevice& state);

  SampledTotals totals_;
  const KernelName* last_kernel_ = nullptr;
  const Process* process_ = nullptr;
  std::map<const DeviceSamples*, OnDevice> on_device_;
};

}  // namespace gpuprof::impl
