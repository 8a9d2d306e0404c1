// Environment variables.
#pragma once

#include <cstdlib>
#include <string>

namespace gpuprof::impl {

// Empty if it is not set.
inline std::string Env(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

// Where CUDA and NVTX look for a tool to load.
inline constexpr char kCudaInjectionVariable[] = "CUDA_INJECTION64_PATH";
inline constexpr char kNvtxInjectionVariable[] = "NVTX_INJECTION64_PATH";
// What the summarizer and the test adapters read. The recorder's are in its table of options.
inline constexpr char kReadLimitVariable[] = "GPUPROF_READ_LIMIT";
inline constexpr char kRequireGpuVariable[] = "GPUPROF_REQUIRE_GPU";
inline constexpr char kUpdateBaselineVariable[] = "GPUPROF_UPDATE_BASELINE";
inline constexpr char kBaselineFolderVariable[] = "GPUPROF_BASELINE_DIR";
// A file in which each process under `gpuprof run` leaves the name of its trace.
inline constexpr char kRunLogVariable[] = "GPUPROF_INTERNAL_RUN_LOG";

}  // namespace gpuprof::impl
