#include "lib/analyze/attribution.h"

namespace gpuprof::impl {

Origin Attributor::OfCall(const Event& call) const {
  if (call.start == 0) return {Origin::Basis::kUnknown, kNone, 0, kEndOfTime, &call};
  const std::int64_t time = call.midpoint();
  return {Origin::Basis::kThread, process_.range_index.At(model_.ShapeOf(call).thread, time), time,
          time, &call};
}

Origin Attributor::Of(Kind kind, const Event& event) {
  if (kind == Kind::kCall) return OfCall(event);
  if (kind == Kind::kRange) {
    const std::size_t index = process_.ranges.IndexOf(static_cast<const RangeEvent&>(event));
    return {Origin::Basis::kThread, process_.range_index.NodeOf(index), event.start, event.start};
  }
  if (const Event* call = calls_.Find(event.correlation)) return OfCall(*call);
  // Ids are given out in order, so the calls beside the missing one bracket it.
  Origin origin;
  if (event.correlation != 0 && calls_.before() != nullptr) origin.from = calls_.before()->start;
  if (event.correlation != 0 && calls_.after() != nullptr && calls_.after()->timed())
    origin.to = calls_.after()->end;
  if (event.start != 0) origin.to = std::min(origin.to, event.start);
  origin.from = std::min(origin.from, origin.to);
  return origin;
}

absl::InlinedVector<Origin, 2> Attributor::AllOf(Kind kind, const Event& event) {
  if (kind != Kind::kUm) return {Of(kind, event)};
  absl::InlinedVector<Origin, 2> origins;
  for (const std::uint32_t kernel :
       process_.memory.KernelsOf(process_.um.IndexOf(static_cast<const MemoryEvent&>(event)))) {
    origins.push_back(Of(Kind::kKernel, process_.kernels[kernel]));
  }
  if (origins.empty())
    origins.push_back(event.start == 0
                          ? Origin{}
                          : Origin{Origin::Basis::kTime, kNone, event.start, event.start});
  return origins;
}

Attributor::Innermost Attributor::InnermostOf(Kind kind, const Event& event) {
  const auto origins = AllOf(kind, event);
  Innermost innermost{origins[0].node, false};
  if (origins[0].basis == Origin::Basis::kTime) {
    const std::vector<std::uint32_t> open = process_.range_index.AtAnyThread(event.start);
    // Nodes are made in order of time, so the largest is the one that began last.
    if (!open.empty()) innermost = {*std::max_element(open.begin(), open.end()), open.size() > 1};
    return innermost;
  }
  for (const Origin& origin : origins)
    innermost.ambiguous |= origin.basis == Origin::Basis::kUnknown || origin.node != innermost.node;
  return innermost;
}

}  // namespace gpuprof::impl
