// Which reports can be made of a trace that is not read whole, and making them slice by slice.
#pragma once

#include <gpuprof/summary.h>

#include <vector>

#include "lib/analyze/slices.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {

// Whether its function keeps its totals with ReportBuilder::Kept, and so can be run on slices.
bool RunsInSlices(const ReportSpec& spec);
// Whether it gives for an excerpt what it gives for the whole trace, under the excerpt's filter.
bool NeedsOnlyNearby(const ReportSpec& spec);

// Takes the overview's place in a summary that is made in slices.
ReportFunction SlicedOverview;

// In all that follows, no requests stand for the summary.

TimeNeeds TimeNeedsOf(const std::vector<ReportRequest>& requests);

// If the selection is of an excerpt, tells in each table that may then differ why.
void NoteExcerpt(const Selection& selection, Report& report);

// Fails as WalkSlices does, which includes a request that cannot be run in slices. A summary has
// such a section as a table with no data.
Result<Report> ReportInSlices(const UnreadTrace& unread, const Filter& filter,
                              std::vector<ReportRequest> requests);

}  // namespace gpuprof::impl
