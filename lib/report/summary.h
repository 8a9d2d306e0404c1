// Summary, for a caller that makes its tables in a way of its own.
#pragma once

#include <gpuprof/summary.h>

#include <vector>

#include "absl/functional/function_ref.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {

// Those of an empty model are in every summary. The overview is the last.
std::vector<ReportRequest> SectionsFor(const Model& model);

Report Summarize(const Selection& selection,
                 absl::FunctionRef<Table(const ReportRequest&)> table_of);

}  // namespace gpuprof::impl
