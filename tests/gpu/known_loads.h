// Kernels that each load one part of the GPU, by an amount that follows from their source.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpuprof::testing {

// Each launches the kernel that it names, on the default stream.

// stream_through reads and writes every byte once.
void StreamThrough(const void* from, void* to, std::size_t bytes);
// multiply_add does kMultiplyAdds in each of kLoadWarps warps, and little else.
void MultiplyAdd(void* scratch);
// multiply_tiles does nothing but use the tensor cores.
void MultiplyTiles(void* scratch);
// chase_pointers has one warp in each block wait for one load after another, over 256 MiB of zeros.
void ChasePointers(void* zeros);

inline constexpr std::int64_t kLoadWarps = 32768;
inline constexpr std::int64_t kMultiplyAdds = 4000;

}  // namespace gpuprof::testing
