// Produces the GPU metrics. It samples only the devices on which the process has a context, since
// one tool at a time has a device's counters, and the other devices may be other ranks'.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <set>

#include "lib/base/mutex.h"
#include "lib/record/cupti/client.h"
#include "lib/record/sources/metrics/sampling_thread.h"
#include "lib/record/sources/producer.h"

namespace gpuprof::impl {

// It goes after the producer of GPU work, for whose end it waits.
class MetricsProducer final : public Producer, private CuptiListener {
 public:
  // `on_loaded` is called when libraries are loaded that must outlive the Sessions at exit.
  MetricsProducer(const ProducerContext& context, CuptiClient& cupti,
                  std::function<void()> on_loaded);

  Result<Claim> Enable(const Settings& settings) override;
  void Poll(bool /*flush*/) override {}
  Settlement Settle(const Edge& edge) override;
  void HandOver() override;
  void Disable() override;
  void Detach() override;

 private:
  Status OnAttach() override { return {}; }
  void OnResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) noexcept override;

  [[nodiscard]] std::set<std::uint32_t> DevicesInUse() const;
  void Sample(std::uint32_t device);
  bool StopSampling(Deadline deadline);
  [[nodiscard]] std::optional<SamplingRequest> request() const;
  // Whether the samples reach the end of the window's work, or will not get further.
  bool CatchUp(const Edge& edge);

  const ProducerContext context_;
  CuptiClient& cupti_;
  const std::function<void()> on_loaded_;
  std::atomic<SamplingThread*> thread_{nullptr};  // made when it is first needed
  std::atomic<std::uint64_t> devices_seen_{0};    // a bit for each on which a context was made
  bool enabled_ = false;
  std::map<std::int64_t, std::int64_t> work_ended_ns_;  // by the edge's steady time

  mutable Mutex mutex_;
  std::optional<SamplingRequest> request_ ABSL_GUARDED_BY(mutex_);  // while new devices are wanted
};

}  // namespace gpuprof::impl
