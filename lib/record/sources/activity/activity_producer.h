// Produces what CUPTI's activity records bring: GPU work, allocations and the Unified Memory
// counters; and calls and NVTX ranges, where they come by no cheaper way.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <vector>

#include "lib/record/cupti/client.h"
#include "lib/record/sources/activity/activity_buffers.h"
#include "lib/record/sources/activity/activity_kinds.h"
#include "lib/record/sources/producer.h"

namespace gpuprof::impl {

// It goes after the calls' producer, which decides how calls are recorded.
class ActivityProducer final : public Producer, private CuptiListener {
 public:
  // `on_cuda_starting` is called from inside cuInit, and inside each call that makes a context.
  ActivityProducer(const ProducerContext& context, CuptiClient& cupti, CudaFacts& facts,
                   LabelBook& labels, std::function<void()> on_cuda_starting);

  Status Attach(const Settings& settings) override { return cupti_.Attach(settings.cupti_path); }
  Result<Claim> Enable(const Settings& settings) override;
  void Poll(bool flush) override;
  Settlement Settle(const Edge& edge) override;
  void HandOver() override { buffers_.HandOver(); }
  void Disable() override;
  void Detach() override;

 private:
  Status OnAttach() override;
  void OnResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) noexcept override;

  [[nodiscard]] Sources SourcesFor(const Settings::Choice& choice) const;
  Status StartKeeping(const Settings& settings);
  void StartUnifiedMemory();
  void LearnDevices();
  void DescribeDevices(const Edge& edge, std::vector<Gap>& gaps) const;
  // A forced flush hands over running kernels without an end time, and never sends them again.
  Status Flush(bool forced);
  // Returns whether all work that was launched before the edge has been delivered.
  Result<bool> FlushUpTo(const Edge& edge);
  void RelieveBuffers();
  int DeadContextError(const Edge& edge, bool work_pending);
  void GiveUpOnDeadContext(int error, const Edge& edge, bool delivered, Settlement& settlement);

  const ProducerContext context_;
  CuptiClient& cupti_;
  CudaFacts& facts_;
  const std::function<void()> on_cuda_starting_;
  ActivityKinds kinds_;
  ActivityBuffers buffers_;

  bool enabled_ = false;
  Settings::Choice choice_;  // enough for every window that is open or settling
  Sources claimed_ = 0;      // by any of them
  std::vector<DeviceFacts> devices_;
  std::vector<Gap> um_gaps_;
  std::uint64_t kernels_that_died_ = 0;  // with their context, and were dropped
  std::int64_t last_probe_steady_ns_ = 0;
  // The counters cannot be enabled before cuInit, and must be before the first fault.
  std::atomic<bool> um_awaits_cuda_{false};
  std::atomic<bool> cuda_started_{false};
};

}  // namespace gpuprof::impl
