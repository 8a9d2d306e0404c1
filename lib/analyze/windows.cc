// Decides which records belong to a process's windows. docs/format.md states the rule.

#include "lib/analyze/assemble.h"
#include "lib/analyze/call_finder.h"

namespace gpuprof::impl {
namespace {

// Windows that overlap, as one.
struct Stretch {
  std::int64_t begin;
  std::int64_t end;
  bool shared_begin;
  bool shared_end;
  bool has_calls;
  bool lost_calls;
  WindowInfo* window;
  std::int64_t work_end = 0;

  [[nodiscard]] bool Holds(std::int64_t time) const { return begin <= time && time <= end; }
};

class Stretches {
 public:
  explicit Stretches(std::vector<WindowInfo>& windows) {
    for (WindowInfo& window : windows) {
      const bool lost = std::any_of(window.gaps.begin(), window.gaps.end(), [](const Gap& gap) {
        return gap.state == CoverageState::kPartial && (gap.sources & Bit(Source::kApiCalls)) != 0;
      });
      const Stretch next{window.begin_ns,
                         window.end_ns,
                         window.shared_begin,
                         window.shared_end,
                         (window.sources & Bit(Source::kApiCalls)) != 0,
                         lost,
                         &window};
      if (all_.empty() || next.begin > all_.back().end) {
        all_.push_back(next);
        continue;
      }
      Stretch& last = all_.back();
      last.lost_calls |= lost;
      if (next.end > last.end)
        std::tie(last.end, last.shared_end) = std::tie(next.end, next.shared_end);
    }
  }

  // The last that begins by `time`, or else the first.
  Stretch& Near(std::int64_t time) {
    return *(std::partition_point(all_.begin() + 1, all_.end(),
                                  [&](const Stretch& s) { return s.begin <= time; }) -
             1);
  }
  // Null if every one ends before `time`.
  const Stretch* FirstEndingAfter(std::int64_t time) const {
    const auto found = std::partition_point(all_.begin(), all_.end(),
                                            [&](const Stretch& s) { return s.end < time; });
    return found == all_.end() ? nullptr : &*found;
  }
  bool Hold(const Event& event) {
    return event.start == 0 || Near(event.midpoint()).Holds(event.midpoint());
  }
  // A kernel may fault long after the Session that launched it was told to stop.
  bool HoldWithWork(const Event& event) {
    const Stretch& stretch = Near(event.start);
    return event.start == 0 ||
           (stretch.begin <= event.start && event.start <= std::max(stretch.end, stretch.work_end));
  }

 private:
  std::vector<Stretch> all_;
};

void MarkUnsure(WindowInfo& window, const char* cause, const char* remedy) {
  Gap gap{window.sources & kCuptiSources, CoverageState::kPartial, cause, remedy};
  gap.effect = Gap::Effect::kUnsure;
  window.Add(gap);
}

bool KeepWithoutCall(const Event& work, const CallFinder& calls, Stretch& stretch) {
  const bool early = work.timed() && work.start < stretch.begin;
  const bool late = !work.timed() || work.start > stretch.end;
  if (!stretch.has_calls) {
    if (stretch.shared_begin || (stretch.shared_end && late)) {
      MarkUnsure(*stretch.window,
                 "Without API calls, work near the edges of overlapping Sessions can only be told "
                 "apart by when it ran.",
                 "Trace API calls, or use one Session at a time.");
    }
    return !(stretch.shared_begin && early) && !(stretch.shared_end && late);
  }
  const bool before_all = calls.before() == nullptr || calls.before()->midpoint() < stretch.begin;
  const bool after_all =
      work.correlation == 0 || calls.after() == nullptr || calls.after()->midpoint() > stretch.end;
  if (stretch.shared_begin && (early || (before_all && !stretch.lost_calls))) return false;
  return !(stretch.shared_end && after_all && late);
}

void KeepWork(Process& process, Stretches& stretches) {
  for (const Kind kind : kGpuKinds) {
    CallFinder calls(process.calls);
    process.Of(kind).KeepIf([&](const Event& work) {
      const Event* call = calls.Find(work.correlation);
      const Event* neighbour = calls.before();
      Stretch& stretch =
          stretches.Near(call != nullptr                        ? call->midpoint()
                         : work.timed() || neighbour == nullptr ? work.start
                                                                : neighbour->midpoint());
      const bool keep =
          call != nullptr ? stretches.Hold(*call) : KeepWithoutCall(work, calls, stretch);
      if (keep) stretch.work_end = std::max(stretch.work_end, work.end);
      return keep;
    });
  }
}

bool AnyWorkLacksCall(const Process& process) {
  CallFinder calls(process.calls);
  return std::any_of(kGpuKinds.begin(), kGpuKinds.end(), [&](Kind kind) {
    return std::any_of(process.Of(kind).begin(), process.Of(kind).end(),
                       [&](const Event& work) { return calls.Find(work.correlation) == nullptr; });
  });
}

std::int64_t LatestTime(const Process& process) {
  std::int64_t latest = 0;
  for (const Kind kind : {Kind::kKernel, Kind::kCopy, Kind::kMemset, Kind::kCall}) {
    for (const Event& event : process.Of(kind)) latest = std::max(latest, event.end);
  }
  for (const RangeEvent& range : process.ranges) latest = std::max(latest, range.end);
  return latest;
}

void KeepRanges(const Model& model, Process& process, Stretches& stretches) {
  std::optional<std::int64_t> latest;
  process.ranges.KeepIf([&](RangeEvent& range) {
    if (!range.timed()) return true;
    range.cut = (model.ShapeOf(range).flags & kRangeOpen) != 0;
    const Stretch* first = stretches.FirstEndingAfter(range.start);
    if (first == nullptr || first->begin > range.end) return false;
    std::int64_t limit = stretches.Near(range.end).end;
    if (limit == kEndOfTime && range.cut) limit = *(latest = latest ? latest : LatestTime(process));
    const Event whole = range;
    range.start = std::max(range.start, first->begin);
    range.end = std::max(range.start, range.cut ? std::min(limit, range.start + kMaxAmount)
                                                : std::min(range.end, limit));
    range.cut |= range.start != whole.start || range.end != whole.end;
    return true;
  });
}

}  // namespace

void KeepWindows(const Model& model, Process& process) {
  if (std::any_of(process.windows.begin(), process.windows.end(),
                  [](const WindowInfo& w) { return w.keep_all; })) {
    for (WindowInfo& window : process.windows) {
      if (!window.shared_begin && !(window.shared_end && AnyWorkLacksCall(process))) continue;
      MarkUnsure(window,
                 "The clock was stepped, so work from just outside the Session cannot be told from "
                 "its own.",
                 "Record again.");
    }
    for (RangeEvent& range : process.ranges)
      range.cut = (model.ShapeOf(range).flags & kRangeOpen) != 0;
    return;
  }
  Stretches stretches(process.windows);
  KeepWork(process, stretches);
  for (const KindRow& row : kKindTable) {
    WithRecords(process, row.kind, [&](auto& records) {
      if (row.trim == Trim::kByMidpoint)
        records.KeepIf([&](const Event& event) { return stretches.Hold(event); });
      if (row.trim == Trim::kUntilWorkEnds)
        records.KeepIf([&](const Event& event) { return stretches.HoldWithWork(event); });
    });
  }
  KeepRanges(model, process, stretches);
}

}  // namespace gpuprof::impl
