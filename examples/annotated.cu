// A program that knows nothing of gpuprof, with the annotations that people already have.
//
//   gpuprof run -- example_annotated
//   gpuprof run --capture range:step --skip 1 --count 2 -- example_annotated
//   gpuprof run --capture cuda-profiler-api -- example_annotated
#include <cuda_profiler_api.h>
#include <nvtx3/nvToolsExt.h>

#include <cstdio>

__global__ void warm_up() {}
__global__ void forward() {}

int main() {
  nvtxRangePushA("main");
  warm_up<<<1, 32>>>();
  for (int step = 0; step < 10; ++step) {
    if (step == 7) cudaProfilerStart();
    nvtxRangePushA("step");
    for (int layer = 0; layer < 3; ++layer) forward<<<1, 32>>>();
    nvtxRangePop();
  }
  cudaProfilerStop();
  nvtxRangePop();
  std::puts(cudaDeviceSynchronize() == cudaSuccess ? "done" : "no GPU");
}
