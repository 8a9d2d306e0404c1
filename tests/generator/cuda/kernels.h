// The kernels of generated programs.
#pragma once

#include <cuda_runtime_api.h>

#include "tests/generator/work.h"

namespace gpuprof::generator {

// The one argument of each.
struct KernelArguments {
  unsigned* counter;
  int spin_us;
  // For steering a loop.
  cudaGraphConditionalHandle loop;
  unsigned* rounds_done;
  unsigned rounds;
  // For touching memory.
  char* memory;
  std::size_t bytes;
};

// For the kernels up to kTouchKernel.
const void* AddressOf(Kernel kernel);
void LaunchWithChevrons(Kernel kernel, const cudaLaunchConfig_t& config,
                        const KernelArguments& arguments);

}  // namespace gpuprof::generator
