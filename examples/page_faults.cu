// The classic page-fault exercise: 16 MiB of managed memory, touched in five ways.
//
// Usage: example_page_faults [CASE]   With no case it runs all five, each on its own allocation.
#include <gpuprof/gpuprof.h>

#include <iostream>
#include <string>

#include "managed.cuh"

constexpr std::size_t kBytes = 16 << 20;
constexpr std::size_t kCount = kBytes / sizeof(int);

__global__ void fill(int* data) {
  for (std::size_t i = blockIdx.x * blockDim.x + threadIdx.x; i < kCount;
       i += gridDim.x * blockDim.x)
    data[i] = 1;
}

void TouchOnGpu(int* data) {
  fill<<<256, 256>>>(data);
  cudaDeviceSynchronize();
}

void TouchOnCpu(volatile int* data) {
  for (std::size_t i = 0; i < kCount; ++i) data[i] = 2;
}

struct Case {
  const char* name;
  const char* steps;  // c for the CPU, g for the GPU, p for a prefetch
};
constexpr Case kCases[] = {{"cpu-only", "c"},
                           {"gpu-only", "g"},
                           {"cpu-then-gpu", "cg"},
                           {"gpu-then-cpu", "gc"},
                           {"cpu-prefetch-gpu", "cpg"}};

void Run(const Case& chosen) {
  gpuprof::Range range(chosen.name);
  int* data = nullptr;
  if (!RoomForManagedMemory() || cudaMallocManaged(&data, kBytes) != cudaSuccess) {
    std::cerr << chosen.name << " did not run: there is no GPU with 1 GiB free.\n";
    return;
  }
  gpuprof::NameMemory(data, kBytes, chosen.name);
  for (const char* step = chosen.steps; *step != '\0'; ++step) {
    if (*step == 'c') TouchOnCpu(data);
    if (*step == 'p') PrefetchToGpu(data, kBytes);
    if (*step == 'g') TouchOnGpu(data);
  }
  cudaFree(data);
}

int main(int argc, char** argv) {
  bool known = false;
  gpuprof::Start();
  for (const Case& candidate : kCases) {
    if (argc > 1 && std::string(argv[1]) != candidate.name) continue;
    known = true;
    Run(candidate);
  }
  const gpuprof::Trace trace = gpuprof::Stop();
  if (!known) {
    std::cerr << "The cases are:";
    for (const Case& candidate : kCases) std::cerr << ' ' << candidate.name;
    std::cerr << '\n';
    return 2;
  }
  std::cout << gpuprof::Summary(trace);
}
