// What the stand-in's NVML says of the GPU, and the flushes that its driver has seen.
#pragma once

#include <cstddef>
#include <vector>

namespace standin {

inline constexpr std::size_t kL2Bytes = 50 << 20;

// Loads libnvidia-ml.so.1, for an idle GPU that this process has to itself.
void InstallNvml();
// NVML's bits: 0x1 is idle, 0x2 a user's clocks, 0x4 the power cap and 0x20 the temperature.
void SetClockReasons(unsigned long long bits);
// By process id. This process counts too.
void SetProcesses(std::vector<unsigned> compute, std::vector<unsigned> graphics = {});

// How many bytes cuMemsetD8Async has set.
std::size_t BytesFlushed();

}  // namespace standin
