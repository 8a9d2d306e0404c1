// A part of a trace as a trace of its own, for a filtered .gpuprof export.
#pragma once

#include <gpuprof/trace.h>

#include "lib/analyze/selection.h"

namespace gpuprof::impl {

// The selected records, and those that explain them: their calls, the ranges around them, and the
// memory that they name. It keeps the trace's windows and gaps, and every source is partial.
Trace ExcerptOf(const Selection& selection);

}  // namespace gpuprof::impl
