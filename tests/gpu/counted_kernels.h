// Kernels whose work follows from their source, for the tests of counters and hot lines.
#pragma once

#include <cstddef>
#include <cstdint>

namespace gpuprof::testing::counted {

// Both must be this large, and `in` must hold zeros.
inline constexpr std::size_t kBufferBytes = 256 << 20;
struct Buffers {
  float* in;
  float* out;
};

// Reads all of one buffer, and writes all of the other.
void Copy(Buffers buffers);

inline constexpr std::int64_t kFusedMultiplyAdds = std::int64_t{1024} * 256 * 1000;
void MultiplyAndAdd(Buffers buffers);

// Each thread loads one float, `stride` floats from its neighbour's.
void Gather(Buffers buffers, int stride);

// Each warp stores to shared memory once, and loads from it 100 times. With a stride of 32, its
// threads all use one bank.
inline constexpr std::int64_t kSharedAccesses = std::int64_t{1024} * 101;
void UseBanks(Buffers buffers, int stride);

// Each thread writes 64 floats to local memory, and reads them back.
inline constexpr std::int64_t kLocalBytes = std::int64_t{1024} * 32 * 64 * 4 * 2;
void UseLocalMemory(Buffers buffers);

// The kernel "one_slow_line", in which the line with this number waits for scattered loads.
extern const int kSlowLine;
void WaitForLoads(Buffers buffers);

}  // namespace gpuprof::testing::counted
