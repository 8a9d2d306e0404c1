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

__global__ void roomy() {}
__global__ void narrow() {}
__global__ void shared_heavy() {}
__global__ void register_heavy(volatile float* data) {
  if (data == nullptr) return;
  float held[80];
#pragma unroll
  for (int i = 0; i < 80; ++i) held[i] = data[i];
#pragma unroll
  for (int i = 0; i < 80; ++i) data[i] = held[79 - i];
}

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
void Spin(std::int64_t ns, cudaStream_t stream) { spin<<<1, 1, 0, stream>>>(ns); }
void Meet(volatile int* mine, const volatile int* theirs, std::int64_t ns, cudaStream_t stream) {
  meet<<<1, 1, 0, stream>>>(mine, theirs, ns);
}
const void* TinyAddress() { return reinterpret_cast<const void*>(tiny); }

std::vector<Launched> LaunchOccupancyCases() {
  std::vector<Launched> cases;
  const auto launch = [&](const char* name, auto kernel, int threads, std::size_t shared_bytes,
                          auto... args) {
    kernel<<<1, threads, shared_bytes>>>(args...);
    cases.push_back({name, 0});
    cudaOccupancyMaxActiveBlocksPerMultiprocessor(&cases.back().blocks_per_sm, kernel, threads,
                                                  shared_bytes);
  };
  launch("roomy", roomy, 256, 0);
  launch("narrow", narrow, 32, 0);
  launch("shared_heavy", shared_heavy, 64, 38000);
  launch("register_heavy", register_heavy, 96, 0, static_cast<volatile float*>(nullptr));
  return cases;
}

}  // namespace gpuprof::testing
