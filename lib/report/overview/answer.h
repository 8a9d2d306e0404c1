// The overview's sentences.
#pragma once

#include <vector>

#include "lib/report/overview/time_split.h"
#include "lib/report/presentation.h"

namespace gpuprof::impl {

// Wall time, GPU busy share, the limit, set-up and repeated ranges, over one or more processes.
std::vector<Answer::Line> AnswerFor(const Selection& selection, const Selection& devices,
                                    const std::vector<ProcessRun>& runs);

}  // namespace gpuprof::impl
