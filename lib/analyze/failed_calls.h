// CUDA calls that failed. Nothing is missing from the trace for that, but it explains absent work.
#pragma once

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// A remark for each call and error, with its count, goes to the window where it first failed.
void RemarkOnFailedCalls(const Model& model, Process& process);

}  // namespace gpuprof::impl
