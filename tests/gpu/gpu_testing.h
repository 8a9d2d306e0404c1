// What every GPU test file uses.
#pragma once

#include <iostream>

#include "tests/gpu/launches.h"
#include "tests/support/testing.h"

#define CUDA_OK(call) REQUIRE(std::string(cudaGetErrorName(call)) == "cudaSuccess")

// For a test that must not initialize CUDA in its own process first.
#define SKIP_WITHOUT_GPU_UNTOUCHED()                                                  \
  do {                                                                                \
    const auto asked = InChild([] { std::cout << ::gpuprof::internal::WhyNoGpu(); }); \
    if (asked.out.empty()) break;                                                     \
    if (::gpuprof::internal::GpuRequired()) FAIL(asked.out);                          \
    SKIP_TEST(asked.out);                                                             \
  } while (false)

namespace gpuprof::testing {

// Oversubscribing a GPU can hang it, so this insists on ample room.
inline int* Managed(std::size_t bytes) {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  CUDA_OK(cudaMemGetInfo(&free_bytes, &total_bytes));
  REQUIRE(free_bytes > (std::size_t{1} << 30));
  void* memory = nullptr;
  CUDA_OK(cudaMallocManaged(&memory, bytes));
  return static_cast<int*>(memory);
}

inline void TouchOnCpu(volatile int* data, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) data[i] = 2;
}

inline cudaStream_t NewStream() {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking);
  return stream;
}

}  // namespace gpuprof::testing
