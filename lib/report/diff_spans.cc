#include "lib/report/diff_spans.h"

#include <algorithm>
#include <optional>
#include <string>
#include <utility>

namespace gpuprof::impl {

std::vector<bool> SelectedSpans::RangeShapesOf(const Selection& selection) {
  const std::optional<std::string>& glob = selection.criteria().latest_range;
  if (!glob) return {};
  Result<std::vector<bool>> shapes = MatchRangeShapes(selection.model(), *glob);
  return shapes.ok() ? *std::move(shapes) : std::vector<bool>();
}

SelectedSpans::SelectedSpans(const Selection& selection, const Process& process,
                             const std::vector<bool>& range_shapes)
    : process_(process),
      attributor_(selection.model(), process),
      are_instances_(selection.criteria().latest_range.has_value()) {
  if (are_instances_) {
    BeginAtInstances(selection, range_shapes);
  } else {
    BeginAtWindows(selection);
  }
  if (spans_.empty()) return;
  selection.ForEachWork(process, [&](Kind kind, const Event& work) {
    // An instance lasts until its work ends, even if the GPU's clock puts that work before it.
    const std::uint32_t index = IndexOf(kind, work);
    Include(index, are_instances_ ? Event{spans_[index].start, work.end, 0, 0} : work);
  });
  MakeDisjoint(selection);
  MeasureBusyTime(selection);
}

void SelectedSpans::BeginAtInstances(const Selection& selection,
                                     const std::vector<bool>& range_shapes) {
  if (range_shapes.empty()) return;
  const InstancePlaces places = PlacesOfInstances(selection.model(), process_, range_shapes);
  Selection::Tester tester(selection, process_);
  std::uint32_t next_place = 0;
  for (const RangeEvent& range : process_.ranges) {
    // The first range with each place is the instance, and the others lie inside it.
    if (places.by_range[process_.ranges.IndexOf(range)] != next_place) continue;
    ++next_place;
    if (!range.timed() || tester.Test(Kind::kRange, range) != Match::kYes) continue;
    beginnings_.push_back(range.start);
    spans_.push_back({range.start, range.end});
  }
}

void SelectedSpans::BeginAtWindows(const Selection& selection) {
  for (const WindowInfo& window : process_.windows) beginnings_.push_back(window.begin_ns);
  spans_.resize(beginnings_.size());
  selection.ForEach<RangeEvent>(process_, Kind::kRange, [&](const RangeEvent& range) {
    Include(IndexOf(Kind::kRange, range), range);
  });
}

std::uint32_t SelectedSpans::IndexOf(Kind kind, const Event& event) {
  if (beginnings_.size() == 1) return 0;
  const std::int64_t launched = attributor_.AllOf(kind, event)[0].from;
  const auto after = std::upper_bound(beginnings_.begin() + 1, beginnings_.end(),
                                      launched != 0 ? launched : event.start);
  return static_cast<std::uint32_t>(after - beginnings_.begin() - 1);
}

void SelectedSpans::Include(std::uint32_t index, const Event& event) {
  if (!event.timed()) return;
  spans_[index].start = std::min(spans_[index].start, event.start);
  spans_[index].end = std::max(spans_[index].end, event.end);
}

void SelectedSpans::MakeDisjoint(const Selection& selection) {
  const internal::Criteria& criteria = selection.criteria();
  const auto on_clock = [&](std::int64_t since_start) {
    return selection.model().origin_ns + std::clamp<std::int64_t>(since_start, 0, kEndOfTime);
  };
  std::int64_t free_from = criteria.from_ns ? on_clock(*criteria.from_ns) : 0;
  const std::int64_t until = on_clock(criteria.to_ns.value_or(kEndOfTime));
  for (Span& span : spans_) {
    const bool is_empty = span.end < span.start;
    span.start = is_empty ? free_from : std::max(span.start, free_from);
    span.end = std::max(span.start, std::min(span.end, until));
    free_from = span.end;
  }
}

void SelectedSpans::MeasureBusyTime(const Selection& selection) {
  std::int64_t counted_until = 0;
  auto first = spans_.begin();
  selection.ForAllWork(process_, [&](Kind /*kind*/, const Event& work, bool /*selected*/) {
    if (!work.timed() || work.end <= counted_until) return;
    const std::int64_t from = std::max(work.start, counted_until);
    counted_until = work.end;
    while (first != spans_.end() && first->end <= from) ++first;
    for (auto span = first; span != spans_.end() && span->start < work.end; ++span)
      span->busy_ns += std::min(span->end, work.end) - std::max(span->start, from);
  });
}

}  // namespace gpuprof::impl
