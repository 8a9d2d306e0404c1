// Work in a graph's conditional body that any of several launches may have run.
#pragma once

#include <cstdint>
#include <map>
#include <utility>
#include <vector>

#include "lib/analyze/events.h"

namespace gpuprof::impl {

struct UnsureLaunches {
  struct Candidates {
    std::uint32_t first = 0, end = 0;  // a run of `ids`, which may be empty
    bool unseen = false;               // or a launch that the trace does not hold
  };

  std::vector<std::uint32_t> ids;  // the correlation ids of launches, each graph's in their order
  std::map<std::pair<std::int64_t, std::uint32_t>, Candidates> by_start_and_shape;

  // Null for any other work.
  [[nodiscard]] const Candidates* Of(const Event& work) const {
    if (work.correlation != 0) return nullptr;
    const auto found = by_start_and_shape.find({work.start, work.shape});
    return found == by_start_and_shape.end() ? nullptr : &found->second;
  }
};

}  // namespace gpuprof::impl
