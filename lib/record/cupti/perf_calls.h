// The parameters of the calls that PerfLibrary and MetricPlan make, laid out as in CUPTI 12.6.
// Earlier headers lack them, so gpuprof declares its own.
#pragma once

#include <cstddef>
#include <cstdint>

// Begins a call's parameters. CUPTI tells their version by their size up to the end of `last`.
// NOLINTBEGIN(bugprone-macro-parentheses,bugprone-sizeof-expression)
#define GPUPROF_PERF_CALL(Type, function, last)          \
  static constexpr const char* kFunction = function;     \
  std::size_t size = offsetof(Type, last) + sizeof last; \
  void* reserved = nullptr
// NOLINTEND(bugprone-macro-parentheses,bugprone-sizeof-expression)

namespace gpuprof::impl::perf_call {

struct Initialize {
  GPUPROF_PERF_CALL(Initialize, "cuptiProfilerInitialize", reserved);
};

struct Deinitialize {
  GPUPROF_PERF_CALL(Deinitialize, "cuptiProfilerDeInitialize", reserved);
};

struct ChipName {
  GPUPROF_PERF_CALL(ChipName, "cuptiDeviceGetChipName", chip);
  std::size_t device = 0;
  const char* chip = nullptr;
};

struct HostInitialize {
  GPUPROF_PERF_CALL(HostInitialize, "cuptiProfilerHostInitialize", host);
  int mode = 0;
  const char* chip = nullptr;
  const std::uint8_t* availability = nullptr;
  void* host = nullptr;
};

struct HostDeinitialize {
  GPUPROF_PERF_CALL(HostDeinitialize, "cuptiProfilerHostDeinitialize", host);
  void* host = nullptr;
};

// Metrics are of three types: counters, ratios and throughputs.
inline constexpr int kMetricTypes = 3;

struct BaseMetrics {
  GPUPROF_PERF_CALL(BaseMetrics, "cuptiProfilerHostGetBaseMetrics", count);
  void* host = nullptr;
  int type = 0;
  const char* const* names = nullptr;
  std::size_t count = 0;
};

struct SubMetrics {
  GPUPROF_PERF_CALL(SubMetrics, "cuptiProfilerHostGetSubMetrics", suffixes);
  void* host = nullptr;
  int type = 0;
  const char* base = nullptr;
  std::size_t count = 0;
  const char* const* suffixes = nullptr;
};

struct AddMetrics {
  GPUPROF_PERF_CALL(AddMetrics, "cuptiProfilerHostConfigAddMetrics", count);
  void* host = nullptr;
  const char* const* names = nullptr;
  std::size_t count = 0;
};

struct ConfigImageSize {
  GPUPROF_PERF_CALL(ConfigImageSize, "cuptiProfilerHostGetConfigImageSize", config_size);
  void* host = nullptr;
  std::size_t config_size = 0;
};

struct ConfigImage {
  GPUPROF_PERF_CALL(ConfigImage, "cuptiProfilerHostGetConfigImage", config);
  void* host = nullptr;
  std::size_t config_size = 0;
  std::uint8_t* config = nullptr;
};

struct Passes {
  GPUPROF_PERF_CALL(Passes, "cuptiProfilerHostGetNumOfPasses", passes);
  std::size_t config_size = 0;
  const std::uint8_t* config = nullptr;
  std::size_t passes = 0;
};

struct Evaluate {
  GPUPROF_PERF_CALL(Evaluate, "cuptiProfilerHostEvaluateToGpuValues", values);
  void* host = nullptr;
  const std::uint8_t* data = nullptr;
  std::size_t data_size = 0;
  std::size_t index = 0;
  const char* const* names = nullptr;
  std::size_t count = 0;
  double* values = nullptr;
};

struct RangeName {
  GPUPROF_PERF_CALL(RangeName, "cuptiProfilerHostGetRangeName", name);
  const std::uint8_t* data = nullptr;
  std::size_t data_size = 0;
  std::size_t index = 0;
  const char* delimiter = "/";
  char* name = nullptr;  // the caller's to free
};

}  // namespace gpuprof::impl::perf_call
