// Turns the errors of CUDA's runtime and driver into exceptions.
#pragma once

#include <cuda.h>
#include <cuda_runtime_api.h>

#include <string>

#include "tests/generator/backend.h"

namespace gpuprof::generator {

// The runtime and the driver give these the same numbers.
inline bool IsGpuFault(int code) {
  const bool kernel_failed =
      code == cudaErrorIllegalAddress || code == cudaErrorLaunchTimeout ||
      code == cudaErrorAssert ||
      (code >= cudaErrorHardwareStackError && code <= cudaErrorLaunchFailure);
  return kernel_failed || code == cudaErrorECCUncorrectable || code == cudaErrorUnknown;
}

inline void Must(int code, const char* call) {
  if (code == 0) return;
  const std::string text = call;
  throw CudaError(text.substr(0, text.find('(')) + " gave error " + std::to_string(code),
                  IsGpuFault(code));
}

}  // namespace gpuprof::generator

#define MUST(call) ::gpuprof::generator::Must(static_cast<int>(call), #call)
