// The ranges that a process goes through again and again.
#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

struct RepeatedRange {
  std::string name;  // "name" or "domain:name", without what differs between instances
  // In order. One that the recording cut short, or that began inside another, is left out.
  std::vector<const RangeEvent*> instances;
  std::size_t warm_up = 0;  // how many of the first are much slower than the rest
  double share = 0;         // of the process's GPU operations, those launched meanwhile
};

// Those with three or more instances during which GPU work was launched, by any thread. The one
// that is most like the main loop comes first.
std::vector<RepeatedRange> RepeatedRangesOf(const Model& model, const Process& process);

}  // namespace gpuprof::impl
