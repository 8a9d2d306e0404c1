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
// A file in which each process under `gpuprof run` leaves the name of its trace.
inline constexpr char kRunLogVariable[] = "GPUPROF_INTERNAL_RUN_LOG";

}  // namespace gpuprof::impl
