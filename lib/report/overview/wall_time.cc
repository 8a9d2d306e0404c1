#include "lib/report/overview/wall_time.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "lib/analyze/call_finder.h"

namespace gpuprof::impl {
namespace {

using TimeSpans = std::vector<TimeSet::Span>;

TimeSet::Span FirstToLastRecord(const Process& process) {
  TimeSet::Span all(kEndOfTime, 0);
  const auto add = [&](const auto& events) {
    for (const Event& event : events) {
      if (event.timed()) all = {std::min(all.first, event.start), std::max(all.second, event.end)};
    }
  };
  for (const Kind kind : kGpuKinds) add(process.Of(kind));
  add(process.calls);
  add(process.ranges);
  add(process.um);
  return all;
}

TimeSet RecordedTime(const Process& process) {
  const auto lacks_edge = [](const WindowInfo& window) {
    return window.begin_ns == 0 || window.end_ns == kEndOfTime || window.keep_all;
  };
  // An import, or a process that was killed, has only its records to show for an edge.
  const bool edges = std::none_of(process.windows.begin(), process.windows.end(), lacks_edge);
  const TimeSet::Span records = edges ? TimeSet::Span() : FirstToLastRecord(process);
  TimeSpans spans;
  for (const WindowInfo& window : process.windows) {
    spans.emplace_back(
        window.begin_ns == 0 || window.keep_all ? records.first : window.begin_ns,
        window.end_ns == kEndOfTime || window.keep_all ? records.second : window.end_ns);
  }
  spans = TimeSet(std::move(spans)).spans();
  if (spans.empty()) return {};
  for (const Kind kind : kGpuKinds) {
    for (const Event& work : process.Of(kind)) {
      if (!work.timed()) continue;
      const auto after =
          std::partition_point(spans.begin() + 1, spans.end(),
                               [&](const auto& span) { return span.first <= work.start; });
      TimeSet::Span& span = *(after - 1);
      span = {std::min(span.first, work.start), std::max(span.second, work.end)};
    }
  }
  return TimeSet(std::move(spans));
}

// All the time in which no work from before a sampled window ran, which the trace leaves out.
TimeSet ApartFromEarlierWork(const Process& process) {
  TimeSpans spans;
  std::int64_t from = 0;
  for (const auto& [start, end] : process.earlier_work) {
    if (start > from) spans.emplace_back(from, start);
    from = std::max(from, end);
  }
  spans.emplace_back(from, kEndOfTime);
  return TimeSet(std::move(spans));
}

TimeSet TimeOfRanges(const Selection& selection, const Process& process) {
  TimeSpans spans;
  const auto add = [&](std::int64_t from, std::int64_t to) {
    const bool joins = !spans.empty() && spans.back().first <= from && from <= spans.back().second;
    if (!joins) spans.emplace_back(from, to);
    spans.back().second = std::max(spans.back().second, to);
  };
  selection.ForEach<RangeEvent>(process, Kind::kRange, [&](const RangeEvent& range) {
    if (range.timed()) add(range.start, range.end);
  });
  const TimeSet open(spans);
  CallFinder calls(process.calls);
  selection.ForEachWork(process, [&](Kind, const Event& work) {
    if (!work.timed() || open.Between(work.start, work.end) == work.duration()) return;
    const Event* call = calls.Find(work.correlation);
    const bool launched = call != nullptr && call->timed() && call->start < work.start;
    add(launched ? call->start : work.start, work.end);
  });
  return TimeSet(std::move(spans));
}

}  // namespace

TimeSet WallTimeOf(const Selection& selection, const Process& process) {
  const internal::Criteria& filter = selection.criteria();
  const auto on_clock = [&](std::int64_t since_start) {
    return selection.model().origin_ns + std::clamp<std::int64_t>(since_start, 0, kEndOfTime);
  };
  TimeSet time = RecordedTime(process);
  if (!process.earlier_work.empty()) time = time.And(ApartFromEarlierWork(process));
  if (filter.from_ns || filter.to_ns)
    time =
        time.And(on_clock(filter.from_ns.value_or(0)), on_clock(filter.to_ns.value_or(kEndOfTime)));
  if (!filter.in.empty() || !filter.during.empty())
    time = time.And(TimeOfRanges(selection, process));
  return time;
}

}  // namespace gpuprof::impl
