// The names of CUDA's calls by CUPTI's numbers, which are all that nvprof keeps of them.
#pragma once

#include <cstdint>
#include <string>

#include "lib/format/shape.h"

namespace gpuprof::impl {

// With its version suffix, such as "cudaMalloc_v3020"; or else such as "runtime call 9999".
std::string CallbackName(CallType type, std::uint32_t id);

}  // namespace gpuprof::impl
