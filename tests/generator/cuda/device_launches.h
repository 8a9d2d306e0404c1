// Kernels that launch from the device. They are in a library of their own, which only the programs
// that use them load, since a profiler may doubt any process that has them.
#pragma once

#include <cuda_runtime_api.h>

namespace gpuprof::generator {

// Each returns CUDA's error. `counters` is indexed by Kernel.
struct DeviceLaunches {
  cudaError_t (*prepare)(cudaStream_t stream, unsigned* counters);  // makes the graphs anew
  cudaError_t (*launch_kernels)(cudaStream_t stream, unsigned* counters, int children, int tag);
  cudaError_t (*launch_graph)(cudaStream_t stream);
};

inline constexpr char kDeviceLaunchesFile[] = "libgenerated_device_launches.so";
inline constexpr char kDeviceLaunchesSymbol[] = "GetDeviceLaunches";

}  // namespace gpuprof::generator

extern "C" const gpuprof::generator::DeviceLaunches* GetDeviceLaunches();
