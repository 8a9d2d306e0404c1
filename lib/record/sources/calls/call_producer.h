// Produces API calls, syncs and the link from work to its call, from a callback for each call.
//
// CUPTI's own records of calls tax every CUDA call, muted or not, and go on doing so when they are
// switched off. A callback costs only the call that it is for.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <optional>
#include <vector>

#include "lib/base/mutex.h"
#include "lib/record/cupti/client.h"
#include "lib/record/sources/calls/call_recorder.h"
#include "lib/record/sources/calls/call_rows.h"
#include "lib/record/sources/producer.h"

namespace gpuprof::impl {

class CallProducer final : public Producer, private CuptiListener {
 public:
  CallProducer(const ProducerContext& context, CuptiClient& cupti, CudaFacts& facts,
               std::function<void(bool start)> on_profiler_api);

  Status Attach(const Settings& settings) override;
  Result<Claim> Enable(const Settings& settings) override;
  void Poll(bool flush) override;
  Settlement Settle(const Edge& edge) override;
  void HandOver() override;
  void Disable() override;

 private:
  Status OnAttach() override;
  void OnCall(CallType type, CUpti_CallbackId id,
              const CUpti_CallbackData& call) noexcept override {
    recorder_->OnCall(type, id, call);
  }
  void OnResource(CUpti_CallbackId id, const CUpti_ResourceData& resource) noexcept override {
    recorder_->OnResource(id, resource);
  }

  // Enables the callbacks that `api` needs, and disables the others.
  Status Trace(ApiTracing api);
  [[nodiscard]] bool Wanted(const CallInfo& call, ApiTracing api) const;
  void Drain() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void LearnStreams() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  [[nodiscard]] std::uint64_t CallsUnderWay(std::int64_t begun_by_ticks);

  const ProducerContext context_;
  CuptiClient& cupti_;
  CudaFacts& facts_;
  const std::function<void(bool)> on_profiler_api_;
  CallLogs logs_;  // its reader holds mutex_
  std::optional<CallRecorder> recorder_;

  bool described_ = false;
  bool enabled_ = false;
  ApiTracing api_ = ApiTracing::kOff;
  std::array<std::vector<bool>, 2> callback_on_;
  std::int64_t tracing_since_ticks_ = 0;

  Mutex mutex_;
  ChunkBuilder chunks_ ABSL_GUARDED_BY(mutex_);
  CallRows rows_ ABSL_GUARDED_BY(mutex_){facts_.calls, chunks_, context_.incidents};
  std::map<std::uint32_t, StreamInfo> streams_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gpuprof::impl
