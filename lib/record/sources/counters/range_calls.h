// The parameters of the Range Profiler's calls, laid out as in CUPTI 12.6.
#pragma once

#include <cstddef>
#include <cstdint>

#include "lib/record/cupti/perf_calls.h"

namespace gpuprof::impl::perf_call {

struct RangeEnable {
  GPUPROF_PERF_CALL(RangeEnable, "cuptiRangeProfilerEnable", profiler);
  void* context = nullptr;
  void* profiler = nullptr;
};

struct RangeDisable {
  GPUPROF_PERF_CALL(RangeDisable, "cuptiRangeProfilerDisable", profiler);
  void* profiler = nullptr;
};

struct RangeDataSize {
  GPUPROF_PERF_CALL(RangeDataSize, "cuptiRangeProfilerGetCounterDataSize", data_size);
  void* profiler = nullptr;
  const char* const* names = nullptr;
  std::size_t count = 0;
  std::size_t ranges = 0;
  std::uint32_t tree_nodes = 0;
  std::size_t data_size = 0;
};

struct RangeClearData {
  GPUPROF_PERF_CALL(RangeClearData, "cuptiRangeProfilerCounterDataImageInitialize", data);
  void* profiler = nullptr;
  std::size_t data_size = 0;
  std::uint8_t* data = nullptr;
};

struct RangeSetConfig {
  // CUPTI_UserRange and CUPTI_UserReplay. The others serialize kernels and zero their times.
  static constexpr int kUserRange = 2;
  static constexpr int kUserReplay = 3;

  GPUPROF_PERF_CALL(RangeSetConfig, "cuptiRangeProfilerSetConfig", target_level);
  void* profiler = nullptr;
  std::size_t config_size = 0;
  const std::uint8_t* config = nullptr;
  std::size_t data_size = 0;
  std::uint8_t* data = nullptr;
  int range_mode = kUserRange;
  int replay_mode = kUserReplay;
  std::size_t ranges = 0;
  std::uint16_t levels = 1;
  std::uint16_t first_level = 1;
  std::size_t pass = 0;
  std::uint16_t target_level = 1;
};

struct RangeStart {
  GPUPROF_PERF_CALL(RangeStart, "cuptiRangeProfilerStart", profiler);
  void* profiler = nullptr;
};

struct RangeStop {
  GPUPROF_PERF_CALL(RangeStop, "cuptiRangeProfilerStop", all_passes_done);
  void* profiler = nullptr;
  std::size_t pass = 0;
  std::size_t target_level = 0;
  std::uint8_t all_passes_done = 0;
};

struct RangePush {
  GPUPROF_PERF_CALL(RangePush, "cuptiRangeProfilerPushRange", name);
  void* profiler = nullptr;
  const char* name = nullptr;
};

struct RangePop {
  GPUPROF_PERF_CALL(RangePop, "cuptiRangeProfilerPopRange", profiler);
  void* profiler = nullptr;
};

struct RangeDecode {
  GPUPROF_PERF_CALL(RangeDecode, "cuptiRangeProfilerDecodeData", dropped);
  void* profiler = nullptr;
  std::size_t dropped = 0;
};

struct RangeCount {
  GPUPROF_PERF_CALL(RangeCount, "cuptiRangeProfilerGetCounterDataInfo", ranges);
  const std::uint8_t* data = nullptr;
  std::size_t data_size = 0;
  std::size_t ranges = 0;
};

}  // namespace gpuprof::impl::perf_call
