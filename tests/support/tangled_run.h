// Random runs in which records depend on others that lie far away in time and in the file.
#pragma once

#include <cstdint>
#include <random>
#include <vector>

#include "lib/format/storage.h"

namespace gpuprof::testing {

// Each lasts about this long.
inline constexpr std::int64_t kTangledRunNs = 2000000;

// One process. Its work runs late, its graphs run long, its ranges overlap, cross threads and stay
// open, and by chance it has an autograd worker, lost records, ids that wrap, sampled windows or no
// end.
std::vector<impl::Segment> TangledRun(std::mt19937& random, int rank);

}  // namespace gpuprof::testing
