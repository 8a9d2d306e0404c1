// Finds the application's code on the stack of a CUPTI callback.
#pragma once

#include <cstdint>
#include <vector>

#include "lib/format/schema.h"

namespace gpuprof::impl {

// A few return addresses, innermost first, from the frames that called into `driver` or `cupti`.
// The first `skipped` of those frames are left out.
std::vector<std::uint64_t> CallersOf(const ModuleInfo& driver, const ModuleInfo& cupti,
                                     int skipped);

}  // namespace gpuprof::impl
