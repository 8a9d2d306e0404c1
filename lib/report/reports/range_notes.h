// Notes that tables of ranges carry.
#pragma once

#include "lib/report/range_totals.h"
#include "lib/report/report_builder.h"

namespace gpuprof::impl {

// Ranges that the recording cut short, and NVTX if it is off.
void NoteRangeLimits(ReportBuilder& report);

// How much GPU work the ranges leave out, if there are ranges and they leave any.
void NoteWorkInNoRange(ReportBuilder& report, const RangeTotals& totals);

}  // namespace gpuprof::impl
