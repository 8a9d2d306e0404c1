// Produces hot lines: how often each kernel's warps were found at each source line, and why.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <list>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/mutex.h"
#include "lib/record/cupti/client.h"
#include "lib/record/host/intern_set.h"
#include "lib/record/sources/facts/cuda_facts.h"
#include "lib/record/sources/lines/line_finder.h"
#include "lib/record/sources/lines/pc_sampler.h"
#include "lib/record/sources/producer.h"

namespace gpuprof::impl {

// It goes after the activity's producer: PC sampling places samples only if kernel tracing was on
// first, and that one knows when a window's work has ended.
class LineProducer final : public Producer, private CuptiListener {
 public:
  LineProducer(const ProducerContext& context, CuptiClient& cupti, CudaFacts& facts,
               std::function<void()> on_perf_loaded);

  Result<Claim> Enable(const Settings& settings) override;
  void Poll(bool flush) override;
  Settlement Settle(const Edge& edge) override;
  void HandOver() override;
  void Disable() override { recording_ = false; }

 private:
  struct SampledContext {
    SampledContext(std::shared_ptr<const PerfLibrary> perf, CUcontext its_handle)
        : handle(its_handle), sampler(std::move(perf), its_handle) {}

    CUcontext handle;  // null once it is destroyed
    PcSampler sampler;
    std::optional<Status> started;  // nothing while it is starting
  };

  Status OnAttach() override { return {}; }
  void OnResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) noexcept override;
  void OnModule(const CUpti_ResourceData& resource);
  void OnContextEnding(CUcontext context);

  Status Prepare();
  void BeginRecording();
  void StartSampling(CUcontext context);
  // Returns whether any samples came.
  bool Collect();
  void CollectUntilQuiet();
  [[nodiscard]] std::vector<Gap> Gaps() const;

  const ProducerContext context_;
  CuptiClient& cupti_;
  CudaFacts& facts_;
  const std::function<void()> on_perf_loaded_;

  // Both are set before `prepared_`.
  std::shared_ptr<const PerfLibrary> perf_;
  std::optional<LineFinder> lines_;
  std::atomic<bool> prepared_{false};
  std::atomic<bool> recording_{false};
  std::atomic<std::uint64_t> most_cubin_bytes_{0};
  std::atomic<bool> cubin_left_out_{false};
  InternSet<std::uint32_t> known_modules_;
  InternSet<CUcontext> tried_contexts_;
  std::atomic<bool> context_missed_{false};  // a kernel was launched in another

  // The control thread's, of the edge that is being settled.
  std::int64_t edge_steady_ns_ = 0;
  std::int64_t work_ended_steady_ns_ = 0;
  std::int64_t last_sample_steady_ns_ = 0;

  // Held while CUPTI is polled, and so never taken by HandOver.
  mutable Mutex sampling_mutex_;
  // None is ever removed, since CUPTI may write to it until its context is gone.
  std::list<SampledContext> contexts_ ABSL_GUARDED_BY(sampling_mutex_);
  SampleTotals totals_ ABSL_GUARDED_BY(sampling_mutex_);
  Status poll_failure_ ABSL_GUARDED_BY(sampling_mutex_);

  using Stalls = std::map<SourceLine, std::map<std::string, std::uint64_t>>;  // then by reason
  Mutex rows_mutex_;
  Stalls stalls_ ABSL_GUARDED_BY(rows_mutex_);
  std::int64_t gathering_since_ns_ ABSL_GUARDED_BY(rows_mutex_) = 0;
  bool settling_ ABSL_GUARDED_BY(rows_mutex_) = false;
};

}  // namespace gpuprof::impl
