// A repeated range's typical instance, its spread and its outliers.
#pragma once

#include <string>
#include <vector>

#include "lib/analyze/selection.h"

namespace gpuprof::impl {

// A few sentences each on the main loop, and on the largest repeated ranges beside it. Only the
// selected instances count, and all the work of `devices` that was launched during them.
std::vector<std::string> DescribeRepeatedRanges(const Selection& selection,
                                                const Selection& devices, const Process& process);

}  // namespace gpuprof::impl
