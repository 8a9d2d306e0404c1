// What every GPU test file uses.
//
// run_tests.sh runs the cases side by side, each in its own process, and obeys these tags:
//   [alone]  It is sensitive to time, or takes much managed memory. Nothing runs beside it.
//   [soak]   It takes long, and runs only when asked for.
//   [crowd]  A soak that hunts a race. It runs eight times, four processes at a time.
#pragma once

#include <cuda.h>

#include <chrono>
#include <cstddef>
#include <functional>
#include <iostream>
#include <string>

#include "tests/gpu/launches.h"
#include "tests/support/testing.h"

#define CUDA_OK(call) REQUIRE(std::string(cudaGetErrorName(call)) == "cudaSuccess")
#define DRIVER_OK(call) REQUIRE(static_cast<int>(call) == 0)

// A driver function. The tests do not link the driver, so that they can start, and skip, without
// one. The second macro sees the name after cuda.h has added its version.
#define DRIVER(name) DRIVER_SYMBOL(name)
#define DRIVER_SYMBOL(name) \
  reinterpret_cast<decltype(&(name))>(::gpuprof::testing::DriverSymbol(#name))

// For a test that must not initialize CUDA in its own process first.
#define SKIP_WITHOUT_GPU_UNTOUCHED()                                                  \
  do {                                                                                \
    const auto asked = InChild([] { std::cout << ::gpuprof::internal::WhyNoGpu(); }); \
    if (asked.out.empty()) break;                                                     \
    if (::gpuprof::internal::GpuRequired()) FAIL(asked.out);                          \
    SKIP_TEST(asked.out);                                                             \
  } while (false)

namespace gpuprof::testing {

using Clock = std::chrono::steady_clock;

void* DriverSymbol(const char* name);

// Attaches CUPTI now, so that it sees what the test builds next.
void AttachEarly();

// Every source that is on by default, which in a linked program NVTX is not.
void CheckComplete(const Trace& trace);
// For a truth that gpuprof may be unable to see: it may doubt it, but not deny it.
void CheckNotDenied(const Trace& trace, const Expectation& truth);
std::string LowerCase(std::string text);

// Zeroed device memory, and pinned memory that kernels can read.
void* DeviceBytes(std::size_t bytes);
void* PinnedBytes(std::size_t bytes);
template <class T>
T* Allocate(std::size_t bytes) {
  void* memory = nullptr;
  CUDA_OK(cudaMalloc(&memory, bytes));
  return static_cast<T*>(memory);
}
int ReadFromDevice(const void* counter);

// Oversubscribing a GPU can hang it, so this insists on ample room. Cases that run side by side
// take at most 16 MiB each.
inline int* Managed(std::size_t bytes) {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  CUDA_OK(cudaMemGetInfo(&free_bytes, &total_bytes));
  REQUIRE(free_bytes > (std::size_t{2} << 30));
  REQUIRE(bytes <= (std::size_t{128} << 20));
  void* memory = nullptr;
  CUDA_OK(cudaMallocManaged(&memory, bytes));
  return static_cast<int*>(memory);
}

inline void TouchOnCpu(volatile int* data, std::size_t count) {
  for (std::size_t i = 0; i < count; ++i) data[i] = 2;
}

cudaStream_t NewStream();
cudaGraphExec_t Instantiate(cudaGraph_t graph);
// A graph of what `enqueue` puts on the stream.
cudaGraphExec_t Capture(cudaStream_t stream, const std::function<void()>& enqueue);

// The kernel "meet", which runs until the host releases it or its time is up. Making one runs the
// kernel once, since loading a kernel waits for those that run.
class HeldKernel {
 public:
  HeldKernel();
  HeldKernel(const HeldKernel&) = delete;
  HeldKernel& operator=(const HeldKernel&) = delete;
  ~HeldKernel();

  // Returns once it runs.
  void Launch(cudaStream_t stream, std::chrono::nanoseconds limit);
  // Ends it, and says whether it had run until now.
  bool Release();

 private:
  volatile int* flags_;  // the kernel's, then the host's
  cudaStream_t stream_ = nullptr;
};

}  // namespace gpuprof::testing
