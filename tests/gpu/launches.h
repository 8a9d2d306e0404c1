// The GPU tests' kernels, behind functions that g++ can call.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>
#include <cstdint>

namespace gpuprof::testing {

// Each launches the kernel of its name, in lower case.
void Tiny(cudaStream_t stream = nullptr);
void Other(cudaStream_t stream = nullptr);
void ScaleFloats(float* data, std::size_t count,
                 cudaStream_t stream);                              // scale<float, 2>, 128 x 256
void ScaleInts(int* data, std::size_t count, cudaStream_t stream);  // scale<int, 3>, 64 x 128
void Fill(int* data, std::size_t count, cudaStream_t stream = nullptr);
// Adds one to each element, with so many blocks of 256 threads.
void Increment(int* data, std::size_t count, unsigned blocks, cudaStream_t stream = nullptr);
void Spin(std::int64_t ns, cudaStream_t stream = nullptr);
// Sets *mine, then waits for *theirs, for at most `ns`. Sets *mine to 2 if that came.
void Meet(volatile int* mine, const volatile int* theirs, std::int64_t ns, cudaStream_t stream);

// Launches memcpy_to_cache and memset2d, which are named as the driver's own kernels are.
void KernelsWithCopyNames(cudaStream_t stream);
// Adds one to a byte of each 4 KiB page.
void TouchPages(char* data, std::size_t bytes);
// Writes to an array of 1 MiB that is a __device__ variable.
void TouchStatic();
// Its assertion fails, which kills the context.
void FailAssertion();

const void* TinyAddress();

#if CUDART_VERSION >= 13000
// The body of a conditional node. It spins for `ns`, adds one to *runs, and asks to run again until
// that is a multiple of `rounds`.
void Body(cudaGraphConditionalHandle handle, int* runs, int rounds, std::int64_t ns,
          cudaStream_t stream);
#endif

}  // namespace gpuprof::testing
