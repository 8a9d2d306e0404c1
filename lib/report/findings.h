// What costs a program time, with the evidence and a fix. docs/reports.md lists the thresholds.
#pragma once

#include <gpuprof/summary.h>

#include <vector>

#include "lib/analyze/selection.h"

namespace gpuprof::impl {

// Costliest first. Where many processes have the same one, the costliest stands for them.
std::vector<Finding> FindingsOf(const Selection& selection);

}  // namespace gpuprof::impl
