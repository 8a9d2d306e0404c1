#include <cuda_runtime.h>

#include "tests/generator/cuda/kernels.h"

using gpuprof::generator::KernelArguments;

namespace {

__device__ long long TimerNs() {
  long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

__device__ void CountAndSpin(const KernelArguments& arguments) {
  if (threadIdx.x != 0 || blockIdx.x != 0 || blockIdx.y != 0) return;
  atomicAdd(arguments.counter, 1U);
  const long long end_ns = TimerNs() + 1000LL * arguments.spin_us;
  // The turns end it even if the timer stands still.
  for (int turn = 0; turn < (1 << 22) && TimerNs() < end_ns; ++turn) {
  }
}

}  // namespace

__global__ void plain(KernelArguments arguments) { CountAndSpin(arguments); }

namespace shapes {
// An array with an index that the compiler cannot know lies in local memory. That code never runs.
template <int kVariant>
__global__ void templated(KernelArguments arguments) {
  CountAndSpin(arguments);
  if (arguments.memory == nullptr) return;
  volatile char local[256];
  for (std::size_t i = 0; i < arguments.bytes; ++i) local[i % 256] = arguments.memory[i];
  arguments.memory[0] = local[arguments.bytes % 256];
}
}  // namespace shapes

// It is never given memory, but the compiler cannot know that.
__global__ void heavy(KernelArguments arguments) {
  CountAndSpin(arguments);
  if (arguments.memory == nullptr) return;
  constexpr int kLive = 56;
  volatile float* memory = reinterpret_cast<float*>(arguments.memory);
  float live[kLive];
#pragma unroll
  for (int i = 0; i < kLive; ++i) live[i] = memory[i];
#pragma unroll
  for (int i = 0; i < kLive; ++i) memory[i] = live[kLive - 1 - i];
}

extern "C" __global__ void memcpy_to_cache(KernelArguments arguments) { CountAndSpin(arguments); }
extern "C" __global__ void memset2d(KernelArguments arguments) { CountAndSpin(arguments); }

// Runs as one thread. It ends the loop at every multiple of the rounds, so it needs no reset.
__global__ void steer(KernelArguments arguments) {
  CountAndSpin(arguments);
  const unsigned done = atomicAdd(arguments.rounds_done, 1U) + 1;
  cudaGraphSetConditional(arguments.loop, done % arguments.rounds != 0 ? 1 : 0);
}

__global__ void touch(KernelArguments arguments) {
  constexpr std::size_t kPageBytes = 4096;
  CountAndSpin(arguments);
  if (blockIdx.x != 0 || blockIdx.y != 0) return;
  for (std::size_t at = threadIdx.x * kPageBytes; at < arguments.bytes;
       at += blockDim.x * kPageBytes)
    arguments.memory[at] = 2;
}

namespace gpuprof::generator {
namespace {

using KernelFunction = void (*)(KernelArguments);

KernelFunction FunctionOf(Kernel kernel) {
  const std::array<KernelFunction, kTouchKernel + 1> functions = {
      plain, shapes::templated<3>, heavy, memcpy_to_cache, memset2d, steer, touch};
  return functions.at(kernel);
}

}  // namespace

const void* AddressOf(Kernel kernel) { return reinterpret_cast<const void*>(FunctionOf(kernel)); }

void LaunchWithChevrons(Kernel kernel, const cudaLaunchConfig_t& config,
                        const KernelArguments& arguments) {
  const KernelFunction function = FunctionOf(kernel);
  function<<<config.gridDim, config.blockDim, config.dynamicSmemBytes, config.stream>>>(arguments);
}

}  // namespace gpuprof::generator
