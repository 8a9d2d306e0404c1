// The Unified Memory traffic that faults drove, as opposed to prefetches, for each region of
// memory.
#pragma once

#include <cstdint>
#include <optional>
#include <vector>

#include "lib/analyze/selection.h"

namespace gpuprof::impl {

struct FaultTraffic {
  std::uint32_t region = 0;
  std::int64_t to_device_bytes = 0;
  std::int64_t to_device_pieces = 0;
  std::int64_t to_host_bytes = 0;
  std::int64_t round_trips = 0;  // the most that any 64 KiB of it went to a GPU and came back
  // The most that any 64 KiB of it came to the host without going back in between.
  std::int64_t fetches_in_a_row = 0;
  std::int64_t stalled_ns = 0;
  std::int64_t thrashes = 0;      // how often the driver found it thrashing
  std::int64_t throttled_ns = 0;  // for how long the driver paused a processor over that
  // The last and the first run of the kernel that pulled the most bytes.
  const Event* kernel = nullptr;
  const Event* first_kernel = nullptr;
  std::optional<std::uint64_t> instruction;  // the host code that faulted most on pages from a GPU
};

std::vector<FaultTraffic> FaultTrafficOf(const Selection& selection, const Process& process);

}  // namespace gpuprof::impl
