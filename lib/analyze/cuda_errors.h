// The names of CUDA's errors, for a reader that has no CUDA.
#pragma once

#include <cstdint>
#include <string>

namespace gpuprof::impl {

// "cudaErrorInvalidValue", or for the driver "CUDA_ERROR_INVALID_VALUE". One that is newer than
// CUDA 13.0 is "error 1234".
std::string CudaErrorName(std::uint32_t code, bool driver);

}  // namespace gpuprof::impl
