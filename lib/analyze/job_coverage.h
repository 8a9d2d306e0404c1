// Coverage rank by rank, for tables that are read apart from the rest of their job.
#pragma once

#include <gpuprof/coverage.h>

#include <cstddef>
#include <cstdint>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// As CoverageOf(model), but without the windows, which may be very many.
Coverage OverallCoverageOf(const Model& model);

// Each source, over the windows of one process.
std::vector<SourceCoverage> CoverageOf(const Process& process);

// How many ranks the job has, by its processes' own word; 0 if none has a rank.
std::int64_t JobSize(const Model& model);

// The first `limit` of the ranks whose lack makes the trace partial.
std::vector<int> MissingRanks(const Model& model, std::size_t limit);

}  // namespace gpuprof::impl
