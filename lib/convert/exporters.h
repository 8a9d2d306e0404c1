// The formats that `gpuprof export` writes. Each streams, and carries coverage along.
#pragma once

#include "lib/analyze/selection.h"
#include "lib/base/file.h"

namespace gpuprof::impl {

// The caller commits the file. ExportNsys writes the tables alone, without sqlite_trace.h's copy.
using Exporter = Status(const Selection& selection, AtomicFile& file);
Exporter ExportPerfetto, ExportChromeJson, ExportNsys;

// Every source's coverage. Under a filter, none is complete.
std::vector<SourceCoverage> ExportedCoverage(const Selection& selection);
// Likewise, for the coverage of a part of the trace.
std::vector<SourceCoverage> AsExported(std::vector<SourceCoverage> sources,
                                       const Selection& selection);

// An id for each process: its own, unless an earlier one has that.
std::vector<std::uint32_t> DistinctPids(const Model& model);

}  // namespace gpuprof::impl
