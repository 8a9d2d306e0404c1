// Render, for text that is too long to hold.
#pragma once

#include <gpuprof/summary.h>

#include "lib/report/row_stream.h"

namespace gpuprof::impl {

void RenderTo(const Report& report, const Style& style, TextSink out);

}  // namespace gpuprof::impl
