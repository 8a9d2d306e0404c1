// Theoretical occupancy: the share of an SM's warps that a kernel's blocks can fill.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

struct Occupancy {
  double blocks_per_sm = 0;  // clusters may fill the SMs unevenly
  double fraction = 0;
  std::string limit;  // such as "registers", "shared memory and block size", or "none"
  // It was computed from the launch's shape, and is not CUDA's answer.
  bool upper_bound = false;
};

inline constexpr char kComputedOccupancyNote[] =
    "The trace does not hold CUDA's own occupancy, so it is computed, as an upper bound that "
    "ignores barriers, shared-memory carve-outs and clusters.";

// Nothing if it is unknown.
std::optional<Occupancy> OccupancyOf(const Shape& kernel, const Process& process);
// For a kernel that has none: why, as a sentence.
const char* WhyOccupancyIsUnknown(const Shape& kernel, const Process& process);

}  // namespace gpuprof::impl
