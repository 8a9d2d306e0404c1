#include "tests/gpu/counted_kernels.h"

namespace gpuprof::testing::counted {

// A store that never happens keeps the compiler from dropping the work before it.
__device__ inline void Keep(float value, float* out) {
  if (value == -1) *out = value;
}

__global__ void copy_all(const float4* in, float4* out) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  out[i] = in[i];
}

__global__ void multiply_and_add(float* out, float factor) {
  float x = threadIdx.x;
#pragma unroll 100
  for (int i = 0; i < 1000; ++i) x = fmaf(x, factor, factor);
  Keep(x, out);
}

__global__ void gather(const float* in, float* out, int stride) {
  Keep(in[(std::size_t{blockIdx.x} * blockDim.x + threadIdx.x) * stride], out);
}

__global__ void use_banks(float* out, int stride) {
  __shared__ volatile float words[1024];
  words[threadIdx.x * stride] = 1;
  float sum = 0;
  for (int i = 0; i < 100; ++i) sum += words[threadIdx.x * stride];
  Keep(sum, out);
}

__global__ void use_local_memory(float* out, int step) {
  float values[64];
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < 64; ++i) values[(i * step) % 64U] = i;
#pragma unroll 1
  for (int i = 0; i < 64; ++i) sum += values[(i + step) % 64U];
  Keep(sum, out);
}

const int kSlowLine = __LINE__ + 7;
__global__ void one_slow_line(const float* in, float* out) {
  unsigned random = blockIdx.x * blockDim.x + threadIdx.x;
  float sum = 0;
#pragma unroll 1
  for (int i = 0; i < 200; ++i) {
    random = random * 1664525 + 1013904223;
    sum += in[random % (kBufferBytes / sizeof(float))];
  }
  Keep(sum, out);
}

void Copy(Buffers buffers) {
  copy_all<<<kBufferBytes / sizeof(float4) / 256, 256>>>(reinterpret_cast<float4*>(buffers.in),
                                                         reinterpret_cast<float4*>(buffers.out));
}
void MultiplyAndAdd(Buffers buffers) { multiply_and_add<<<1024, 256>>>(buffers.out, 0.5F); }
void Gather(Buffers buffers, int stride) { gather<<<4096, 256>>>(buffers.in, buffers.out, stride); }
void UseBanks(Buffers buffers, int stride) { use_banks<<<1024, 32>>>(buffers.out, stride); }
void UseLocalMemory(Buffers buffers) { use_local_memory<<<1024, 32>>>(buffers.out, 1); }
void WaitForLoads(Buffers buffers) { one_slow_line<<<1024, 256>>>(buffers.in, buffers.out); }

}  // namespace gpuprof::testing::counted
