// A kernel that launches others. It is in a library of its own, which only the programs that use it
// load, since a profiler may doubt any process that has it.
#pragma once

#include <cuda_runtime_api.h>

// `counters` is indexed by Kernel.
extern "C" cudaError_t LaunchParent(cudaStream_t stream, unsigned* counters, int children, int tag);
