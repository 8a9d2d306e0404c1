// The parameters of CUPTI's PM sampling calls, laid out as in CUPTI 12.6.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lib/record/cupti/perf_calls.h"

namespace gpuprof::impl::perf_call {

struct SamplingEnable {
  GPUPROF_PERF_CALL(SamplingEnable, "cuptiPmSamplingEnable", sampler);
  std::size_t device = 0;
  void* sampler = nullptr;
};

enum SamplingTrigger : int { kBySystemClock = 0, kByTime = 1 };

// Later releases add a choice of what an overflow keeps, whose default is the one that works.
struct SamplingSetConfig {
  GPUPROF_PERF_CALL(SamplingSetConfig, "cuptiPmSamplingSetConfig", trigger);
  void* sampler = nullptr;
  std::size_t config_size = 0;
  const std::uint8_t* config = nullptr;
  std::size_t buffer_bytes = 0;
  std::uint64_t interval = 0;  // in cycles or nanoseconds, as the trigger says
  SamplingTrigger trigger = kByTime;
  int keep_latest = 0;
};

struct SamplingStart {
  GPUPROF_PERF_CALL(SamplingStart, "cuptiPmSamplingStart", sampler);
  void* sampler = nullptr;
};

struct SamplingStop {
  GPUPROF_PERF_CALL(SamplingStop, "cuptiPmSamplingStop", sampler);
  void* sampler = nullptr;
};

struct SamplingDisable {
  GPUPROF_PERF_CALL(SamplingDisable, "cuptiPmSamplingDisable", sampler);
  void* sampler = nullptr;
};

struct SamplingDataSize {
  GPUPROF_PERF_CALL(SamplingDataSize, "cuptiPmSamplingGetCounterDataSize", data_size);
  void* sampler = nullptr;
  const char* const* names = nullptr;
  std::size_t count = 0;
  std::uint32_t max_samples = 0;
  std::size_t data_size = 0;
};

struct SamplingClearData {
  GPUPROF_PERF_CALL(SamplingClearData, "cuptiPmSamplingCounterDataImageInitialize", data);
  void* sampler = nullptr;
  std::size_t data_size = 0;
  std::uint8_t* data = nullptr;
};

struct SamplingDecode {
  GPUPROF_PERF_CALL(SamplingDecode, "cuptiPmSamplingDecodeData", overflow);
  void* sampler = nullptr;
  std::uint8_t* data = nullptr;
  std::size_t data_size = 0;
  int stop_reason = 0;
  std::uint8_t overflow = 0;
};

struct SamplingDataInfo {
  GPUPROF_PERF_CALL(SamplingDataInfo, "cuptiPmSamplingGetCounterDataInfo", completed);
  const std::uint8_t* data = nullptr;
  std::size_t data_size = 0;
  std::size_t total = 0;
  std::size_t populated = 0;
  std::size_t completed = 0;
};

struct SampleTimes {
  GPUPROF_PERF_CALL(SampleTimes, "cuptiPmSamplingCounterDataGetSampleInfo", end_ns);
  void* sampler = nullptr;
  const std::uint8_t* data = nullptr;
  std::size_t data_size = 0;
  std::size_t index = 0;
  std::uint64_t start_ns = 0;
  std::uint64_t end_ns = 0;
};

}  // namespace gpuprof::impl::perf_call
