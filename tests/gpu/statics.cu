// Kernels that bring static memory with them, in a module that the other tests never load.

#include "tests/gpu/launches.h"

#undef NDEBUG
#include <cassert>

__device__ char static_array[1 << 20];
__global__ void touch_static() { static_array[threadIdx.x] = 1; }

__global__ void fail_assertion(bool holds) { assert(holds); }

namespace gpuprof::testing {

void TouchStatic() { touch_static<<<1, 1>>>(); }
void FailAssertion() { fail_assertion<<<1, 1>>>(false); }

}  // namespace gpuprof::testing
