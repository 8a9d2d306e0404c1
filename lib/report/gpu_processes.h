// Tells a job's GPU processes from its helpers, such as launchers, data loaders and compilers.
#pragma once

#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// Those that did GPU work, and those whose lack of it is news: work may have been lost, or no other
// process of the rank did any. If that leaves none, all of them.
std::vector<const Process*> GpuProcessesOf(const Model& model);

}  // namespace gpuprof::impl
