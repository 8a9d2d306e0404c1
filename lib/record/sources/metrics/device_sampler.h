// Samples one device's metrics through CUPTI's PM sampling, none of whose calls waits for a kernel.
#pragma once

#include <gpuprof/status.h>

#include <chrono>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <utility>
#include <vector>

#include "lib/format/schema.h"
#include "lib/record/sources/metrics/sampling_plan.h"

namespace gpuprof::impl {

struct SamplingRequest {
  std::chrono::nanoseconds interval{};
  std::uint64_t memory_cap = 0;  // for one device's samples, until they are decoded
};

struct DeviceSample {
  std::int64_t start_ns = 0;
  std::int64_t end_ns = 0;
  std::vector<double> values;  // for the plan's metrics; NaN where one is missing
};

// Not thread-safe. After a failure, only Close is of use.
class DeviceSampler {
 public:
  // Why a drain left out samples that should have come.
  enum class Loss { kNone, kOverflow, kHole, kPause, kCut };
  using Receiver = std::function<void(const DeviceSample&)>;

  DeviceSampler(std::shared_ptr<const PerfLibrary> perf, SamplingPlan plan, DeviceInfo device,
                const SamplingRequest& request);

  // Takes the device's counters. Work that begins after this returns is sampled.
  Status Open();
  // Hands over the samples that have ended. With `last`, it stops sampling first.
  Result<Loss> Drain(const Receiver& receive, bool last);
  // Lets the counters go.
  void Close();

  [[nodiscard]] const SamplingPlan& plan() const { return plan_; }
  // The end of the latest sample that it handed over.
  [[nodiscard]] std::int64_t sampled_until_ns() const { return sampled_until_ns_; }
  // When the next drain is due.
  [[nodiscard]] std::chrono::steady_clock::time_point due() const;

 private:
  using Time = std::chrono::steady_clock::time_point;

  template <class Params>
  Status Call(Params params) const {
    params.sampler = sampler_;
    return perf_->Call(params);
  }
  Status Configure();
  Status Start();
  Status Stop();
  // How much time the samples that wait in the buffer cover.
  [[nodiscard]] std::chrono::nanoseconds Backlog() const;
  [[nodiscard]] bool WouldFallBehind() const;
  Status PrepareImage(std::size_t samples);
  Result<Loss> Decode(const Receiver& receive);
  void ForgetSmMetrics(DeviceSample& sample) const;
  Result<Loss> Deliver(std::size_t samples, const Receiver& receive);

  const std::shared_ptr<const PerfLibrary> perf_;
  const SamplingPlan plan_;
  const DeviceInfo device_;
  const std::chrono::nanoseconds interval_;
  const std::size_t buffer_bytes_;
  const std::chrono::nanoseconds most_backlog_;  // that both the buffer and the image can hold

  void* sampler_ = nullptr;
  PerfImage image_;
  bool running_ = false;
  bool awaits_first_ = false;  // sample since a Start
  bool next_is_cut_ = false;   // the last decode took a part of the next sample
  Time decoded_at_;
  Time stopped_at_;
  std::int64_t next_start_ns_ = 0;
  std::int64_t sampled_until_ns_ = 0;
  double load_;  // the time that decoding takes, over the time that its samples cover
};

}  // namespace gpuprof::impl
