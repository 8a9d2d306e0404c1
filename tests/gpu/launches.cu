#include "tests/gpu/launches.h"

__global__ void tiny() {}
__global__ void other() {}

template <class T, int K>
__global__ void scale(T* data, std::size_t count) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += gridDim.x * blockDim.x)
    data[i] *= K;
}

__global__ void fill(int* data, std::size_t count) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += gridDim.x * blockDim.x)
    data[i] = 1;
}

__global__ void increment(int* data, std::size_t count) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < count;
       i += gridDim.x * blockDim.x)
    ++data[i];
}

__device__ std::int64_t Now() {
  std::int64_t ns = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(ns));
  return ns;
}

__global__ void spin(std::int64_t ns) {
  for (const std::int64_t limit = Now() + ns; Now() < limit;) {
  }
}

__global__ void meet(volatile int* mine, const volatile int* theirs, std::int64_t ns) {
  *mine = 1;
  __threadfence_system();
  for (const std::int64_t limit = Now() + ns; *theirs == 0 && Now() < limit;) {
  }
  if (*theirs != 0) *mine = 2;
}

extern "C" __global__ void memcpy_to_cache() {}
extern "C" __global__ void memset2d() {}

__global__ void touch_pages(char* data, std::size_t pages) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < pages;
       i += gridDim.x * blockDim.x)
    ++data[4096 * i];
}

#if CUDART_VERSION >= 13000
__global__ void body(cudaGraphConditionalHandle handle, int* runs, int rounds, std::int64_t ns) {
  for (const std::int64_t limit = Now() + ns; Now() < limit;) {
  }
  *runs += 1;
  cudaGraphSetConditional(handle, *runs % rounds != 0 ? 1 : 0);
}
#endif

namespace gpuprof::testing {

void Tiny(cudaStream_t stream) { tiny<<<1, 32, 0, stream>>>(); }
void Other(cudaStream_t stream) { other<<<1, 32, 0, stream>>>(); }
void ScaleFloats(float* data, std::size_t count, cudaStream_t stream) {
  scale<float, 2><<<128, 256, 0, stream>>>(data, count);
}
void ScaleInts(int* data, std::size_t count, cudaStream_t stream) {
  scale<int, 3><<<64, 128, 0, stream>>>(data, count);
}
void Fill(int* data, std::size_t count, cudaStream_t stream) {
  fill<<<256, 256, 0, stream>>>(data, count);
}
void Increment(int* data, std::size_t count, unsigned blocks, cudaStream_t stream) {
  increment<<<blocks, 256, 0, stream>>>(data, count);
}
void Spin(std::int64_t ns, cudaStream_t stream) { spin<<<1, 1, 0, stream>>>(ns); }
void Meet(volatile int* mine, const volatile int* theirs, std::int64_t ns, cudaStream_t stream) {
  meet<<<1, 1, 0, stream>>>(mine, theirs, ns);
}
void KernelsWithCopyNames(cudaStream_t stream) {
  memcpy_to_cache<<<1, 1, 0, stream>>>();
  memset2d<<<1, 1, 0, stream>>>();
}
void TouchPages(char* data, std::size_t bytes) { touch_pages<<<128, 256>>>(data, bytes / 4096); }
const void* TinyAddress() { return reinterpret_cast<const void*>(tiny); }

#if CUDART_VERSION >= 13000
void Body(cudaGraphConditionalHandle handle, int* runs, int rounds, std::int64_t ns,
          cudaStream_t stream) {
  body<<<1, 1, 0, stream>>>(handle, runs, rounds, ns);
}
#endif

}  // namespace gpuprof::testing
