// The GPU tests' kernels, behind functions that g++ can call.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gpuprof::testing {

// Each launches the kernel of its name, in lower case.
void Tiny(cudaStream_t stream = nullptr);
void Other(cudaStream_t stream = nullptr);
void ScaleFloats(float* data, std::size_t count,
                 cudaStream_t stream);                              // scale<float, 2>, 128 x 256
void ScaleInts(int* data, std::size_t count, cudaStream_t stream);  // scale<int, 3>, 64 x 128
void Fill(int* data, std::size_t count, cudaStream_t stream = nullptr);
void Spin(std::int64_t ns, cudaStream_t stream = nullptr);
// Sets *mine, then waits for *theirs, for at most `ns`. Sets *mine to 2 if that came.
void Meet(volatile int* mine, const volatile int* theirs, std::int64_t ns, cudaStream_t stream);

const void* TinyAddress();

struct Launched {
  const char* name;
  int blocks_per_sm;  // as the CUDA runtime works it out
};
// Kernels that registers, shared memory and block size limit, and one that nothing does.
std::vector<Launched> LaunchOccupancyCases();

}  // namespace gpuprof::testing
