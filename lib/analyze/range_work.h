// The GPU work that each instance of some ranges launched.
#pragma once

#include <cstdint>
#include <vector>

#include "lib/analyze/intervals.h"
#include "lib/analyze/range_matcher.h"
#include "lib/analyze/selection.h"

namespace gpuprof::impl {

struct LaunchedWork {
  BusyTime time;
  std::int64_t end = 0;       // of the last to end; 0 if there is none
  std::uint64_t devices = 0;  // a bit for each; the highest stands for all the later ones too
};

struct InstanceWork {
  LaunchedWork sure;
  LaunchedWork possible;  // with the work that only may be its own
  bool untimed = false;   // some of that has no time

  [[nodiscard]] bool in_doubt() const {
    return possible.time.busy() != sure.time.busy() || possible.end != sure.end ||
           possible.devices != sure.devices;
  }
};

inline constexpr char kWorkInDoubtNote[] =
    "Some GPU work may or may not be a range's own: a thread with no range launched it meanwhile, "
    "or its call is missing. Give worker threads a Range with a Token.";

// For one process. Work in nested ranges counts too.
class RangeWork {
 public:
  // Of the work that `selection` keeps. `shapes` says which shapes are those of the ranges.
  RangeWork(const Selection& selection, const Process& process, const std::vector<bool>& shapes);

  // The range must have one of those shapes.
  [[nodiscard]] const InstanceWork& Of(const RangeEvent& range) const;

 private:
  const Process& process_;
  RangeMatcher matcher_;
  std::vector<InstanceWork> work_;  // as the matcher's instances
};

}  // namespace gpuprof::impl
