// Decides where a range goes: into the log, to a Session that waits for it, to NVTX, or nowhere.
#pragma once

#include <cstdint>

#include "lib/record/sources/ranges/range_log.h"

namespace gpuprof::impl {

enum RangeRoute : std::uint32_t {
  kToLog = 1,       // a Session is open
  kToTriggers = 2,  // a Session captures by range
  kToNvtx = 4,      // an NVTX tool listens
  kUndecided = 8,   // no Range has looked for such a tool yet
};
void SetRangeRoute(RangeRoute route, bool on);
// In a forked child, ranges go nowhere from here on.
void DropRanges();

// For ranges that came from NVTX, and so must not go back to it. The id is 0 for one that is
// dropped.
std::uint64_t BeginOwnRange(const RangeSpec& range) noexcept;

}  // namespace gpuprof::impl
