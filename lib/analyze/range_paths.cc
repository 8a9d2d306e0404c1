#include "lib/analyze/range_paths.h"

#include <algorithm>

#include "lib/analyze/assessment.h"

namespace gpuprof::impl {

const std::vector<std::string_view>* RangePaths::Of(const RecordPlace& place) {
  if (place.process != process_) {
    process_ = place.process;
    ranges_known_ = StateOf(*process_, kRangeSources) <= CoverageState::kPartial;
    node_ = kNone;
    path_.clear();
  }
  if (place.node == kNone && (place.in_doubt || !ranges_known_)) return nullptr;
  if (place.node != node_) {
    node_ = place.node;
    path_.clear();
    const auto& nodes = process_->range_index.nodes();
    for (std::uint32_t node = node_; node != kNone; node = nodes[node].parent)
      path_.push_back(NameOfRange(process_->ranges[nodes[node].range]));
    std::reverse(path_.begin(), path_.end());
  }
  return &path_;
}

std::string_view RangePaths::NameOfRange(const RangeEvent& range) {
  const Shape& shape = model_.ShapeOf(range);
  if (model_.names[shape.domain].empty()) return model_.NameOf(range);
  const auto [entry, added] = names_in_domains_.try_emplace({shape.domain, shape.name});
  if (added) entry->second = model_.RangeName(range);
  return entry->second;
}

}  // namespace gpuprof::impl
