#include "lib/analyze/attribution.h"

#include <algorithm>

namespace gpuprof::impl {
namespace {

// More launches than this stand as one origin, which is in doubt unless they all share their
// ranges.
constexpr std::uint32_t kMaxLaunchesListed = 256;

Origin OfTime(const Event& event) {
  if (event.start == 0) return {};
  return {Origin::Basis::kTime, kNone, event.start, event.start};
}

// `event` must be one of `records`.
template <class E>
std::size_t IndexIn(const Array<E>& records, const Event& event) {
  return records.IndexOf(static_cast<const E&>(event));
}

}  // namespace

Origin Attributor::OfThread(const Event& event) const {
  if (event.start == 0) return {Origin::Basis::kUnknown, kNone, 0, kEndOfTime, &event};
  const RangeIndex& index = process_.range_index;
  const std::uint32_t thread = model_.ShapeOf(event).thread;
  std::int64_t time = event.midpoint();
  RangeIndex::Open open = index.OpenFor(thread, time);
  if (open.node == kNone) {
    // A call that reaches past the end of its window is still in the ranges that were cut there.
    const std::uint32_t at_start = index.At(thread, event.start);
    if (at_start != kNone && process_.ranges[index.nodes()[at_start].range].cut) {
      time = event.start;
      open = index.OpenFor(thread, time);
    }
  }
  return {Origin::Basis::kThread, open.node, time, time, &event, open.waiter_unsure};
}

Origin Attributor::OfRange(const Event& range) const {
  const RangeIndex& index = process_.range_index;
  const std::uint32_t node = index.NodeOf(IndexIn(process_.ranges, range));
  return {Origin::Basis::kThread,
          node,
          range.start,
          range.start,
          nullptr,
          index.WaiterUnsure(model_.ShapeOf(range).thread, range.start, node)};
}

Origin Attributor::OfAnyLaunch(const UnsureLaunches::Candidates& launches, const Event& work) {
  const Origin unknown{Origin::Basis::kUnknown, kNone, 0,
                       work.start == 0 ? kEndOfTime : work.start};
  if (launches.unseen || launches.first == launches.end) return unknown;
  if (launches.first == last_launches_.first && launches.end == last_launches_.end)
    return last_origin_;
  Origin shared;
  for (std::uint32_t i = launches.first; i < launches.end; ++i) {
    const Event* call = calls_.Find(process_.unsure_launches.ids[i]);
    if (call == nullptr) return unknown;
    const Origin origin = OfThread(*call);
    if (i == launches.first) shared = origin;
    shared.from = std::min(shared.from, origin.from);
    shared.to = std::max(shared.to, origin.to);
    shared.waiter_unsure |= origin.waiter_unsure;
    if (origin.node != shared.node)
      shared = {Origin::Basis::kUnknown, kNone, shared.from, shared.to};
  }
  last_launches_ = launches;
  last_origin_ = shared;
  return shared;
}

Origin Attributor::OfWork(const Event& work) {
  if (const Event* call = calls_.Find(work.correlation)) return OfThread(*call);
  if (const auto* launches = process_.unsure_launches.Of(work)) return OfAnyLaunch(*launches, work);
  // Ids are given out in order, so the calls beside the missing one bracket it.
  Origin origin;
  if (work.correlation != 0 && calls_.before() != nullptr) origin.from = calls_.before()->start;
  if (work.correlation != 0 && calls_.after() != nullptr && calls_.after()->timed())
    origin.to = calls_.after()->end;
  if (work.start != 0) origin.to = std::min(origin.to, work.start);
  origin.from = std::min(origin.from, origin.to);
  // A flight recorder keeps work from before its begin, where the ranges around that work are cut.
  const auto next =
      std::partition_point(process_.windows.begin(), process_.windows.end(),
                           [&](const WindowInfo& window) { return window.begin_ns <= work.start; });
  if (work.timed() && next != process_.windows.end() && next->begin_ns <= work.end)
    origin.to = std::max(origin.to, next->begin_ns);
  return origin;
}

void Attributor::AddOriginsOfWork(const Event& work, Origins& origins) {
  const auto* launches = process_.unsure_launches.Of(work);
  const std::uint32_t count = launches == nullptr ? 0 : launches->end - launches->first;
  if (count == 0 || count > kMaxLaunchesListed || launches->unseen)
    return origins.push_back(OfWork(work));
  for (std::uint32_t i = launches->first; i < launches->end; ++i) {
    const Event* call = calls_.Find(process_.unsure_launches.ids[i]);
    origins.push_back(call != nullptr ? OfThread(*call) : Origin{});
  }
}

Origin Attributor::Of(Kind kind, const Event& event) {
  switch (RowOf(kind).join) {
    case Join::kByCall:
      return OfWork(event);
    case Join::kByThread:
      return OfThread(event);
    case Join::kItself:
      return OfRange(event);
    case Join::kByKernel:
    case Join::kByTime:
      break;
  }
  return OfTime(event);
}

absl::InlinedVector<Origin, 2> Attributor::AllOf(Kind kind, const Event& event) {
  Origins origins;
  if (RowOf(kind).join == Join::kByCall) AddOriginsOfWork(event, origins);
  if (RowOf(kind).join == Join::kByKernel) {
    for (const std::uint32_t kernel : process_.memory.KernelsOf(IndexIn(process_.um, event)))
      AddOriginsOfWork(process_.kernels[kernel], origins);
  }
  if (origins.empty()) origins.push_back(Of(kind, event));
  return origins;
}

Attributor::Innermost Attributor::InnermostOf(Kind kind, const Event& event) {
  // One of several launches is no answer, so work takes only the ranges that they all share.
  const Origins origins =
      RowOf(kind).join == Join::kByKernel ? AllOf(kind, event) : Origins{Of(kind, event)};
  Innermost innermost{origins[0].node, false};
  if (origins[0].basis == Origin::Basis::kTime) {
    const RangeIndex::Latest latest = process_.range_index.LatestAt(event.start);
    if (latest.node != kNone) innermost = {latest.node, latest.several};
    return innermost;
  }
  for (const Origin& origin : origins)
    innermost.ambiguous |= origin.basis == Origin::Basis::kUnknown || origin.node != innermost.node;
  return innermost;
}

}  // namespace gpuprof::impl
