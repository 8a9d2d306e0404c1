// The time that an overview is about.
#pragma once

#include "lib/analyze/selection.h"
#include "lib/report/overview/time_set.h"

namespace gpuprof::impl {

// The time in which a process was recorded, and that a filter's times and ranges keep. A window or
// a range lasts until the GPU has done its work.
TimeSet WallTimeOf(const Selection& selection, const Process& process);

}  // namespace gpuprof::impl
