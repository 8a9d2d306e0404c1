// Makes calls of every kind, and prints the line of each and then gpuprof's table of them.

#include <gpuprof/gpuprof.h>
#include <thrust/execution_policy.h>
#include <thrust/fill.h>

#include <iostream>

// Prints "expect NAME LINE", where NAME is a part of the call's or the kernel's.
#define EXPECT(name, ...)                                \
  do {                                                   \
    std::cout << "expect " name " " << __LINE__ << '\n'; \
    __VA_ARGS__;                                         \
  } while (false)

__global__ void Plain(float* x) { x[threadIdx.x] += 1; }

template <class T>
__global__ void Templated(T* x) {
  x[threadIdx.x] *= 2;
}

static __global__ void Refused(float* x) { x[0] = 0; }

int main() {
  constexpr int kCount = 256;
  constexpr std::size_t kBytes = kCount * sizeof(float);
  float host[kCount];
  float* device = nullptr;
  float* pinned = nullptr;
  float* pooled = nullptr;
  gpuprof::Start();
  EXPECT("cudaMalloc", cudaMalloc(&device, kBytes));
  EXPECT("cudaHostAlloc", cudaHostAlloc(&pinned, kBytes, 0));
  EXPECT("cudaMallocAsync", cudaMallocAsync(&pooled, kBytes, cudaStreamPerThread));
  EXPECT("cub::", thrust::fill(thrust::device, device, device + kCount, 1.0F));
  EXPECT("Plain", for (int i = 0; i < 1000; ++i) Plain<<<1, kCount>>>(device));
  EXPECT("Templated", Templated<<<1, kCount>>>(device));
  EXPECT("failed", Refused<<<1, 4096>>>(device));
  EXPECT("cudaMemcpy", cudaMemcpy(host, device, kBytes, cudaMemcpyDeviceToHost));
  EXPECT("cudaDeviceSynchronize", cudaDeviceSynchronize());
  EXPECT("cudaFreeAsync", cudaFreeAsync(pooled, cudaStreamPerThread));
  const auto table = gpuprof::Tabulate(gpuprof::Stop(), "call_sites");
  if (table.ok()) std::cout << gpuprof::Render(*table, {gpuprof::Format::kTsv});
}
