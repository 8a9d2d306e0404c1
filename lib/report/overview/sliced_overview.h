// As much of the overview as slices give exactly: each whole run's wall time and busy share.
#pragma once

#include "lib/report/report_builder.h"

namespace gpuprof::impl {

void SlicedOverview(ReportBuilder& report);

// Which it shares with the overview of a whole read.
void AddOverviewColumns(ReportBuilder& report);

}  // namespace gpuprof::impl
