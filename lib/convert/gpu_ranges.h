// Projects ranges onto the GPU's streams, for the viewers.
#pragma once

#include <cstdint>
#include <vector>

#include "lib/analyze/selection.h"

namespace gpuprof::impl {

// From the first to the last of the selected work that one range launched on one stream, that of
// nested ranges included.
struct GpuRange {
  const RangeEvent* range;
  std::uint32_t device, stream;
  std::int64_t start, end;
};

// By their start, and each before those that it holds.
std::vector<GpuRange> GpuRangesOf(const Selection& selection, const Process& process);

}  // namespace gpuprof::impl
