// Kernels whose occupancy different things limit.
#pragma once

#include <vector>

namespace gpuprof::testing {

struct Launched {
  const char* name;
  double blocks_per_sm;  // as the CUDA runtime works it out
};

// Kernels that registers, shared memory and block size limit, and one that nothing does.
std::vector<Launched> LaunchPlainlyLimited();
// Kernels that barriers, a carve-out, a cache preference and, where the GPU has them, clusters
// limit. None of that shows in a kernel's registers, shared memory or block.
std::vector<Launched> LaunchSubtlyLimited();

}  // namespace gpuprof::testing
