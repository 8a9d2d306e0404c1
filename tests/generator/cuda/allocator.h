// Each kind of memory that a program allocates, in the current context.
#pragma once

#include <cuda_runtime_api.h>

#include <cstddef>

#include "tests/generator/program.h"

namespace gpuprof::generator {

// Only a pool uses the stream.
void* AllocateMemory(Memory memory, std::size_t bytes, cudaStream_t stream);
void FreeMemory(Memory memory, void* address, std::size_t bytes, cudaStream_t stream);

// Throws unless far more is free than any program takes, so that managed memory is never evicted.
void RequireFreeMemory();

}  // namespace gpuprof::generator
