// Diff, for the command.
#pragma once

#include <gpuprof/diff.h>

namespace gpuprof::impl {

// Its table holds no rows, but makes them as it is rendered.
Result<Comparison> StreamedDiff(const Trace& before, const Trace& after,
                                const DiffOptions& options);

}  // namespace gpuprof::impl
