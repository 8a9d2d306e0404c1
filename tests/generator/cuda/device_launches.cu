#include <cuda_runtime.h>

#include "tests/generator/cuda/device_launches.h"
#include "tests/generator/work.h"

namespace generator = gpuprof::generator;

__global__ void child(unsigned* counters) { atomicAdd(counters + generator::kChildKernel, 1U); }

__global__ void parent(unsigned* counters, int children) {
  if (blockIdx.y != 0) return;
  atomicAdd(counters + generator::kParentKernel, 1U);
  for (int i = 0; i < children; ++i) child<<<1, 1>>>(counters);
}

cudaError_t LaunchParent(cudaStream_t stream, unsigned* counters, int children, int tag) {
  parent<<<dim3(1, tag), 1, 0, stream>>>(counters, children);
  return cudaGetLastError();
}
