// The timeline's lanes for the GPU metrics.
#pragma once

#include "lib/analyze/selection.h"
#include "lib/report/timeline/canvas.h"

namespace gpuprof::impl {

// Neither draws anything for a trace that was recorded without them.
void DrawMetricLanes(const Selection& selection, const Process& process, Canvas& canvas);
void WriteMetricLegend(const Model& model, Canvas& canvas);

}  // namespace gpuprof::impl
