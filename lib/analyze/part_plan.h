// What every part of a large process must hold, wherever it lies, for the steps of assemble.h to
// treat its records as they would in a whole read.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/analyze/chunk_index.h"
#include "lib/analyze/span_set.h"

namespace gpuprof::impl {

// The last row of a range that no row closes.
struct UnclosedRange {
  Row row;
  Shape shape;                     // whose names are indexes into `names`
  std::vector<std::string> names;  // from 0, which is the empty name
  std::int64_t reach_ns = 0;       // it is taken to last no longer than this
};

struct ProcessPlan {
  const Process* process = nullptr;  // of which only the info and the windows count
  const ProcessExtents* extents = nullptr;
  std::vector<UnclosedRange> unclosed;
  bool ids_repeat = false;  // so a whole read numbers them anew
  SpanSet times;            // every part holds the records of these
};

inline std::uint64_t Point(std::int64_t time_ns) {
  return static_cast<std::uint64_t>(std::max<std::int64_t>(0, time_ns));
}

// Leaves out the index's bystanders, prepares the others' windows, and plans those in their order.
// Unless it is `thorough`, it reads only a few chunks of a trace that has lost nothing.
std::vector<ProcessPlan> PlanProcesses(ChunkIndex& index, bool thorough);

}  // namespace gpuprof::impl
