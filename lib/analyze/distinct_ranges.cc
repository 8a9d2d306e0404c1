#include "lib/analyze/distinct_ranges.h"

namespace gpuprof::impl {

DistinctRanges::DistinctRanges(const Process& process) : process_(process) {
  const std::vector<RangeIndex::Node>& nodes = process.range_index.nodes();
  nearest_.reserve(nodes.size());
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    const std::uint32_t shape = process.ranges[nodes[node].range].shape;
    bool repeated = false;
    ForEach(nodes[node].parent, [&](const RangeEvent& outer) { repeated |= outer.shape == shape; });
    nearest_.push_back(repeated ? NearestAt(nodes[node].parent) : node);
  }
}

}  // namespace gpuprof::impl
