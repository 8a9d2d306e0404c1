// Theoretical occupancy: the share of an SM's warps that a kernel's blocks can fill.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lib/format/schema.h"

namespace gpuprof::impl {

struct Occupancy {
  std::int64_t blocks_per_sm = 0;
  double fraction = 0;
  std::string limit;  // "registers", "shared memory", "block size", several of those, or "none"
};

// Assumes the largest shared-memory carve-out. Nothing if the device or its limits are unknown.
std::optional<Occupancy> OccupancyOf(const Shape& kernel, const DeviceInfo* device);

}  // namespace gpuprof::impl
