// The ranges around a node, one for each shape. Nesting may be as deep as the trace is long, as
// when a push is never popped, while the shapes stay few.
#pragma once

#include <cstdint>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// For one process.
class DistinctRanges {
 public:
  explicit DistinctRanges(const Process& process);

  // Calls fn(range) for the outermost of each shape. `node` may be kNone.
  template <class F>
  void ForEach(std::uint32_t node, F fn) const {
    const std::vector<RangeIndex::Node>& nodes = process_.range_index.nodes();
    for (node = NearestAt(node); node != kNone; node = NearestAt(nodes[node].parent))
      fn(process_.ranges[nodes[node].range]);
  }

 private:
  [[nodiscard]] std::uint32_t NearestAt(std::uint32_t node) const {
    return node == kNone ? kNone : nearest_[node];
  }

  const Process& process_;
  // By node: the nearest at or above it whose shape does not occur further up.
  std::vector<std::uint32_t> nearest_;
};

}  // namespace gpuprof::impl
