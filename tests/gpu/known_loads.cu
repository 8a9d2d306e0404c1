#include "tests/gpu/known_loads.h"

using gpuprof::testing::kMultiplyAdds;

__global__ void stream_through(const float4* from, float4* to) {
  const std::size_t i = std::size_t{blockIdx.x} * blockDim.x + threadIdx.x;
  to[i] = from[i];
}

// In these, the store never happens, but keeps the compiler from dropping the work.
__global__ void multiply_add(float* out, float factor) {
  float x = threadIdx.x;
  float y = x + 1;
#pragma unroll 100
  for (int i = 0; i < kMultiplyAdds / 2; ++i) {
    x = fmaf(x, factor, factor);
    y = fmaf(y, factor, factor);
  }
  if (x + y < 0) *out = x;
}

__global__ void multiply_tiles(float* out, unsigned halves) {
  float sums[4] = {};
#pragma unroll 20
  for (int i = 0; i < 1000; ++i) {
    asm volatile(
        "mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%4}, {%4}, "
        "{%0,%1,%2,%3};"
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
        : "r"(halves));
  }
  if (sums[0] + sums[1] + sums[2] + sums[3] < 0) *out = 1;
}

__global__ void chase_pointers(unsigned* zeros) {
  unsigned place = blockIdx.x * 253408;
  for (int i = 0; i < 400; ++i) place = place * 1664525 + 1013904223 + __ldcv(zeros + (place >> 6));
  if (zeros[place >> 6] != 0) *zeros = place;
}

namespace gpuprof::testing {

void StreamThrough(const void* from, void* to, std::size_t bytes) {
  stream_through<<<bytes / sizeof(float4) / 256, 256>>>(static_cast<const float4*>(from),
                                                        static_cast<float4*>(to));
}
void MultiplyAdd(void* scratch) {
  multiply_add<<<kLoadWarps / 8, 256>>>(static_cast<float*>(scratch), 0.5F);
}
void MultiplyTiles(void* scratch) {
  multiply_tiles<<<kLoadWarps / 8, 256>>>(static_cast<float*>(scratch), 0);
}
void ChasePointers(void* zeros) { chase_pointers<<<4096, 32>>>(static_cast<unsigned*>(zeros)); }

}  // namespace gpuprof::testing
