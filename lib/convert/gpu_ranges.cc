#include "lib/convert/gpu_ranges.h"

#include <algorithm>
#include <functional>
#include <map>
#include <tuple>

namespace gpuprof::impl {
namespace {

// By a node or a range, a device and a stream. The latest node or range comes first.
using StreamSpanKey = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>;
using StreamSpans = std::map<StreamSpanKey, Event, std::greater<>>;

void Widen(StreamSpans& spans, const StreamSpanKey& key, const Event& by) {
  Event& span = spans.try_emplace(key, by).first->second;
  span.start = std::min(span.start, by.start);
  span.end = std::max(span.end, by.end);
}

}  // namespace

std::vector<GpuRange> GpuRangesOf(const Selection& selection, const Process& process) {
  const Model& model = selection.model();
  StreamSpans of_nodes;
  Attributor attributor(model, process);
  selection.ForEachWork(process, [&](Kind kind, const Event& work) {
    const std::uint32_t node = attributor.Of(kind, work).node;
    const Shape& shape = model.ShapeOf(work);
    if (work.timed() && node != kNone) Widen(of_nodes, {node, shape.device, shape.stream}, work);
  });

  // A parent is an earlier node, so this walk comes to it after all of its children.
  StreamSpans of_ranges;
  for (const auto& [key, span] : of_nodes) {
    const auto [index, device, stream] = key;
    const RangeIndex::Node& node = process.range_index.nodes()[index];
    Widen(of_ranges, {node.range, device, stream}, span);
    if (node.parent != kNone) Widen(of_nodes, {node.parent, device, stream}, span);
  }

  // A range around the selected ones is left out here as it is on its thread.
  const bool by_range = !selection.criteria().in.empty() || !selection.criteria().during.empty();
  Selection::Tester tester(selection, process);
  std::vector<GpuRange> projected;
  for (const auto& [key, span] : of_ranges) {
    const auto [index, device, stream] = key;
    const RangeEvent& range = process.ranges[index];
    if (!by_range || tester.Test(Kind::kRange, range) == Match::kYes)
      projected.push_back({&range, device, stream, span.start, span.end});
  }
  std::stable_sort(projected.begin(), projected.end(), [](const GpuRange& a, const GpuRange& b) {
    return std::tie(a.start, b.end, a.range) < std::tie(b.start, a.end, b.range);
  });
  return projected;
}

}  // namespace gpuprof::impl
