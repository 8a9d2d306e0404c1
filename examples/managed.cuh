// Managed memory for the examples.
#pragma once

#include <cuda_runtime.h>

#include <cstddef>

// False if there is no GPU, or too little free memory on it: oversubscribing a GPU can hang it.
inline bool RoomForManagedMemory() {
  std::size_t free_bytes = 0;
  std::size_t total_bytes = 0;
  return cudaMemGetInfo(&free_bytes, &total_bytes) == cudaSuccess &&
         free_bytes > (std::size_t{1} << 30);
}

inline void PrefetchToGpu(const void* memory, std::size_t bytes) {
#if CUDART_VERSION >= 13000
  cudaMemPrefetchAsync(memory, bytes, cudaMemLocation{cudaMemLocationTypeDevice, 0}, 0);
#else
  cudaMemPrefetchAsync(memory, bytes, 0);
#endif
}
