// Which calls make the host wait for the GPU.
#pragma once

#include <vector>

#include "lib/analyze/range_matcher.h"

namespace gpuprof::impl {

// By call. A call waits if it would be held up by earlier work, whether or not there was any. That
// is decided from its name and its records, and is kMaybe where those do not tell.
std::vector<Match> FindWaits(const Model& model, const Process& process);

}  // namespace gpuprof::impl
