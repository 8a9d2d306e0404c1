// The two drawings of `gpuprof timeline`.
#pragma once

#include <string>

#include "lib/analyze/selection.h"
#include "lib/report/timeline/canvas.h"

namespace gpuprof::impl {

// From the first record to the last, within the selection's times. `range` is "GLOB" or "GLOB/N",
// and narrows that to those ranges and the work that they launched.
Result<TimeSpan> ZoomOf(const Selection& selection, const std::string& range);

// Paragraphs on why the selection that chose the time may hold other things than it seems to.
std::string NotesOnZoom(const Selection& selection, const Look& look);

// A lane for each thread's ranges and waits, each stream, copies, migrations and faults.
std::string DrawLanes(const Selection& selection, const Look& look);

// Of the allocations whose name or address matches, the one that migrated most, as address against
// time.
Result<std::string> DrawMemory(const Selection& selection, const std::string& name, Look look);

}  // namespace gpuprof::impl
