// The thread that samples the devices and turns their samples into rows. Decoding takes long enough
// to hold up the control thread, and must not wait behind it, or the GPU's buffer overflows.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>

#include "lib/base/mutex.h"
#include "lib/record/cupti/client.h"
#include "lib/record/sources/metrics/device_sampler.h"
#include "lib/record/sources/producer.h"

namespace gpuprof::impl {

// Thread-safe. It is never destroyed.
class SamplingThread {
 public:
  struct Progress {
    bool sampling = false;                     // some device is being sampled now
    bool has_sampled = false;                  // or was, since the last Forget
    std::int64_t until_ns = 0;                 // each of them has rows up to this time
    std::map<std::uint32_t, Status> failures;  // by device
  };

  // `on_loaded` is called, twice at most, when the libraries that it needs have set themselves up.
  SamplingThread(RecordSink& sink, const CuptiClient& cupti, std::function<void()> on_loaded);

  // Begins to sample a device, unless it does already or has failed to. False if the deadline came
  // first; it then begins later.
  bool Sample(std::uint32_t device, const SamplingRequest& request, Deadline deadline);
  // Has the samples that have ended turned into rows soon.
  void Hurry();
  // Gets the last samples, and lets every device's counters go.
  bool Finish(Deadline deadline);
  // The same, and undoes CUPTI's set-up for the counters, ahead of cuptiFinalize. Without that,
  // sampling again has spoiled the times of samples and of kernels.
  void Detach(Deadline deadline);
  // Clears the progress, so that devices which have failed are tried again.
  void Forget();

  [[nodiscard]] Progress progress() const;
  // Pushes the rows so far to the sink.
  void HandOver();

 private:
  template <class F>
  bool Interrupt(Deadline deadline, F task);
  Result<std::unique_ptr<DeviceSampler>> MakeSampler(std::uint32_t device,
                                                     const SamplingRequest& request);
  void Begin(std::uint32_t device, const SamplingRequest& request);
  void Round();
  void DrainAll(bool last);
  Status Drain(std::uint32_t device, DeviceSampler& sampler, bool last);
  void Write(std::uint32_t device, const SamplingPlan& plan, const DeviceSample& sample);
  void NoteFailure(std::uint32_t device, const Status& failure);
  void Publish();

  RecordSink& sink_;
  const CuptiClient& cupti_;
  const std::function<void()> on_loaded_;

  // The thread's own.
  std::shared_ptr<const PerfLibrary> perf_;
  std::map<std::string, SamplingPlan> plans_;  // by chip
  std::map<std::uint32_t, std::unique_ptr<DeviceSampler>> samplers_;
  bool round_posted_ = false;
  bool has_opened_ = false;
  bool has_evaluated_ = false;

  mutable Mutex mutex_;
  Condition wake_;
  bool hurry_ ABSL_GUARDED_BY(mutex_) = false;
  int interruptions_ ABSL_GUARDED_BY(mutex_) = 0;  // tasks that wait behind the round
  Progress progress_ ABSL_GUARDED_BY(mutex_);
  ChunkBuilder chunks_ ABSL_GUARDED_BY(mutex_);

  Worker worker_;
};

}  // namespace gpuprof::impl
