// Samples the program counters of one context's warps.
//
// It has no way to stop, on purpose. cuptiPCSamplingStop and cuptiPCSamplingDisable wait for
// running kernels, and hang for good if another thread launches one meanwhile. So the sampling is
// continuous, is only ever polled, and ends with its context or its process.
#pragma once

#include <cuda.h>
#include <gpuprof/status.h>

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/record/cupti/perf_library.h"
#include "lib/record/sources/lines/pc_record.h"

namespace gpuprof::impl {

struct SampleTotals {
  std::uint64_t all = 0;
  std::uint64_t dropped = 0;   // by the hardware
  std::uint64_t unplaced = 0;  // in code that CUPTI does not take for the program's
  bool overflowed = false;     // an unknown number was lost
};

// Not thread-safe. CUPTI keeps a pointer into it, so it must never be destroyed once started.
class PcSampler {
 public:
  // `reason` is CUPTI's name without its prefix, such as "long_scoreboard".
  using OnStall =
      std::function<void(const PcRecord& pc, std::string_view reason, std::uint32_t samples)>;

  PcSampler(std::shared_ptr<const PerfLibrary> perf, CUcontext context)
      : perf_(std::move(perf)), context_(context) {}
  PcSampler(const PcSampler&) = delete;
  PcSampler& operator=(const PcSampler&) = delete;

  // Kernel tracing must be on already, and stay on.
  Status Start();
  // Takes what CUPTI has decoded so far, and adds to `totals`. It never waits for the GPU.
  Status Collect(const OnStall& on_stall, SampleTotals& totals);

 private:
  struct Buffer {
    void Reserve(std::size_t records, std::size_t reasons_each);

    std::vector<PcRecord> pcs;
    std::vector<CUpti_PCSamplingStallReason> reasons;
    CUpti_PCSamplingData data{};
  };

  template <class Params>
  Status Call(const char* function, Params& params) const {
    return perf_->Check(perf_->Invoke(function, &params), function);
  }
  Status LearnReasons();
  Status Configure();

  const std::shared_ptr<const PerfLibrary> perf_;
  CUcontext context_;
  std::size_t reasons_offered_ = 0;
  std::map<std::uint32_t, std::string> reasons_;  // those that are collected, by CUPTI's index
  Buffer configured_;                             // CUPTI fills it as the context ends
  Buffer polled_;
};

}  // namespace gpuprof::impl
