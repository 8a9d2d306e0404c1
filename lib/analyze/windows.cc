// Decides which records belong to a process's windows. docs/format.md states the rule.

#include <algorithm>
#include <optional>
#include <vector>

#include "lib/analyze/assemble.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/stretches.h"

namespace gpuprof::impl {
namespace {

// Queued kernels follow each other more closely than this.
constexpr std::int64_t kBridgedNs = 10'000;

// Some records may be missing and others may not belong, so no count is a bound.
void AddDoubt(WindowInfo& window, const char* cause, const char* remedy) {
  window.Add({window.sources & kCuptiSources, CoverageState::kPartial, cause, remedy, 0,
              Gap::Effect::kUnsure});
}

// The same for GPU work alone, and what it causes. Calls and allocations have times of their own.
void DoubtWork(const Stretch& stretch, const char* cause, const char* remedy) {
  WindowInfo& window = *stretch.window;
  window.Add({window.sources & (kGpuWork | kUmSources), CoverageState::kPartial, cause, remedy, 0,
              Gap::Effect::kUnsure});
}

void DoubtLaunch(const Stretch& stretch) {
  DoubtWork(
      stretch,
      "GPU work that does not name its launch, as in a graph's conditional node, may have been "
      "launched inside the Session or outside it.",
      "Synchronize before Start and before Stop.");
}

// With no calls to go by, the time that work ran stands in for its launch.
bool KeepByTime(const Event& work, const Stretch& stretch) {
  // A flight recorder goes by when work ran anyway, so its older work casts no doubt.
  const bool let_go = stretch.window->retained_from_ns != 0;
  if (let_go && work.timed() && work.end < stretch.begin) return false;
  const bool early = stretch.shared_begin && work.timed() && work.start < stretch.begin;
  const bool late = stretch.shared_end && (!work.timed() || work.start > stretch.end);
  // Earlier work may run at any time in the stretch, and its own work at any time after it.
  if (stretch.shared_begin || late) {
    AddDoubt(*stretch.window,
             "Without API calls, work near the edges of overlapping Sessions can only be told "
             "apart by when it ran.",
             "Trace API calls, or use one Session at a time.");
  }
  return !early && !late;
}

// Ids are given out in order, so the calls on either side of a missing one say when it was made.
// `calls` has just failed to find it.
bool KeepByNeighbours(const Event& work, const CallFinder& calls, const Stretch& stretch) {
  const Event* before = calls.before();
  const Event* after = calls.after();
  const bool late = !work.timed() || work.start > stretch.end;
  if (stretch.shared_end && late && (after == nullptr || after->midpoint() > stretch.end)) {
    // If calls were lost, the last of them may have been this one.
    const bool surely_later = before != nullptr && before->start > stretch.end;
    if (stretch.lost_calls && !surely_later) {
      stretch.window->Add({stretch.window->sources & (kGpuWork | kUmSources),
                           CoverageState::kPartial,
                           "GPU work that ran after Stop is left out, as its call is missing.",
                           "Synchronize before Stop."});
    }
    return false;
  }
  if (!stretch.shared_begin) return true;
  if (work.timed() && work.start < stretch.begin) return false;
  if (before != nullptr && before->midpoint() >= stretch.begin) return true;
  // Likewise the first of them.
  const bool surely_earlier = after != nullptr && after->timed() && after->end < stretch.begin;
  if (!stretch.lost_calls || surely_earlier) return false;
  DoubtWork(stretch, "GPU work whose call is missing may have been launched before Start.",
            "Synchronize before Start.");
  return true;
}

// Work without an id is left out only if it ran before the stretch.
bool KeepNameless(const Event& work, const Stretch& stretch) {
  if (stretch.shared_begin && work.timed() && work.start < stretch.begin) return false;
  const bool late = !work.timed() || work.start > stretch.end;
  if (stretch.shared_begin || (stretch.shared_end && late)) DoubtLaunch(stretch);
  return true;
}

std::int64_t LatestTime(const Process& process) {
  std::int64_t latest = 0;
  for (const Kind kind : {Kind::kKernel, Kind::kCopy, Kind::kMemset, Kind::kCall}) {
    for (const Event& event : process.Of(kind)) latest = std::max(latest, event.end);
  }
  for (const RangeEvent& range : process.ranges) latest = std::max(latest, range.end);
  return latest;
}

// The sources that lack records from the middle of a window. One that has no end lacks only its
// last.
Sources SourcesWithLoss(const Process& process) {
  Sources lost = 0;
  for (const WindowInfo& window : process.windows) {
    for (const Gap& gap : window.gaps) {
      const bool missing =
          gap.state == CoverageState::kPartial && gap.effect != Gap::Effect::kDetail;
      if (missing && gap.cause != kNoEnd) lost |= gap.sources;
    }
  }
  return lost;
}

class Trimmer {
 public:
  Trimmer(const Model& model, Process& process, const Stretches& stretches,
          const Intervals& kept_time)
      : model_(model),
        process_(process),
        stretches_(stretches),
        kept_time_(kept_time),
        work_ends_(stretches.all().size()) {
    CallFinder calls(process.calls);
    for (const std::uint32_t id : process.unsure_launches.ids) {
      const Event* call = calls.Find(id);
      held_launches_.push_back(held_launches_.back() +
                               (call != nullptr && stretches.Hold(*call) ? 1 : 0));
    }
  }

  void Run() {
    // Work goes first: it needs the calls from outside the windows, and the others need its end.
    for (const KindRow& row : kKindTable) {
      if (row.trim != Trim::kWithLaunch) continue;
      CallFinder calls(process_.calls);
      KeepIf(row.kind, [&](const Event& work) { return KeepWork(work, calls); });
    }
    std::sort(process_.earlier_work.begin(), process_.earlier_work.end());
    for (const KindRow& row : kKindTable) {
      switch (row.trim) {
        case Trim::kByMidpoint:
          KeepIf(row.kind, [&](const Event& event) {
            return stretches_.Hold(event) || RanInKeptTime(event);
          });
          break;
        case Trim::kUntilWorkEnds:
          KeepIf(row.kind, [&](const Event& event) { return LiesByEndOfWork(row.kind, event); });
          break;
        case Trim::kShorten:
          process_.ranges.KeepIf([&](RangeEvent& range) { return Shorten(range); });
          break;
        case Trim::kWithLaunch:
        case Trim::kNever:
          break;
      }
    }
  }

 private:
  template <class F>
  void KeepIf(Kind kind, F keep) {
    WithRecords(process_, kind, [&](auto& records) { records.KeepIf(keep); });
  }

  [[nodiscard]] bool RanInKeptTime(const Event& event) const {
    return event.timed() && kept_time_.Touches(event.start, event.end);
  }

  // Work that has no times was still pending at the end.
  [[nodiscard]] bool ReachesKeptTime(const Event& work, const Event* call) const {
    if (call == nullptr) return RanInKeptTime(work);
    return kept_time_.Touches(call->start, work.timed() ? work.end : kEndOfTime);
  }

  // A window keeps the work that was launched between its edges, whenever that ran.
  bool KeepWork(const Event& work, CallFinder& calls) {
    const Event* call = calls.Find(work.correlation);
    // Of work that has no time either, only the call before its own says where it lies.
    const Event* clue = call != nullptr || work.timed() ? call : calls.before();
    const std::size_t index = stretches_.IndexNear(clue != nullptr ? clue->midpoint() : work.start);
    const bool keep = ReachesKeptTime(work, call) ||
                      (call != nullptr ? stretches_.Hold(*call)
                                       : KeepWithoutCall(work, calls, stretches_.all()[index]));
    if (keep) work_ends_[index] = std::max(work_ends_[index], work.end);
    if (!keep) NoteEarlierWork(work);
    return keep;
  }

  // A sampled window opens in the midst of things, and the GPU is not idle while it ends those.
  void NoteEarlierWork(const Event& work) {
    if (!work.timed()) return;
    const Stretch& stretch = stretches_.Near(work.end);
    if (!stretch.window->sampled || work.end <= stretch.begin || work.start >= stretch.end) return;
    auto& spans = process_.earlier_work;
    const bool joins = !spans.empty() && spans.back().first <= work.start &&
                       work.start <= spans.back().second + kBridgedNs;
    if (!joins) spans.emplace_back(work.start, work.end);
    spans.back().second = std::max(spans.back().second, work.end);
  }

  [[nodiscard]] bool KeepWithoutCall(const Event& work, const CallFinder& calls,
                                     const Stretch& stretch) const {
    if (!stretch.has_calls) return KeepByTime(work, stretch);
    if (work.correlation != 0) return KeepByNeighbours(work, calls, stretch);
    const UnsureLaunches::Candidates* launches = process_.unsure_launches.Of(work);
    if (launches == nullptr) return KeepNameless(work, stretch);
    const std::uint32_t held = held_launches_[launches->end] - held_launches_[launches->first];
    if (held == 0) {
      // No launch in the window can have run it, unless the call of one is missing.
      const bool others_work = stretch.shared_begin || !stretch.Holds(work.start);
      if (others_work && !stretch.lost_calls) return false;
      // CUPTI holds no buffer for a body, so one from before Start leaves no other sign.
      if (!stretch.lost_calls) DoubtLaunch(stretch);
      return KeepNameless(work, stretch);
    }
    if (launches->unseen || held < launches->end - launches->first) DoubtLaunch(stretch);
    return true;
  }

  // A kernel may fault long after the Session that launched it was told to stop.
  [[nodiscard]] bool LiesByEndOfWork(Kind kind, const Event& event) const {
    if (event.start == 0) return true;
    // The sample in which a window begins counts its first work.
    const std::int64_t latest = kind == Kind::kMetricSample ? event.end : event.start;
    const std::size_t index = stretches_.IndexNear(latest);
    const Stretch& stretch = stretches_.all()[index];
    return stretch.begin <= latest && event.start <= std::max(stretch.end, work_ends_[index]);
  }

  // Cuts a range to the stretches that it overlaps, and returns whether there is one.
  bool Shorten(RangeEvent& range) {
    if (!range.timed()) return true;
    const Stretch* first = stretches_.FirstEndingAfter(range.start);
    if (first == nullptr || first->begin > range.end) return false;
    const Event whole = range;
    const Stretch& last = stretches_.Near(range.end);
    const std::int64_t edge = last.end;
    const bool open = IsOpen(model_, range);
    range.start = std::max(range.start, first->begin);
    // An open range lasts until the recording's end, not only until it was last written.
    const std::int64_t end = open && !range.end_unknown
                                 ? std::min(EndOfRecording(edge), range.start + kMaxAmount)
                                 : std::min(range.end, edge);
    range.end = std::max(range.start, end);
    // One that spans two stretches lacks what happened between them.
    range.cut = open || first != &last || range.start != whole.start || range.end != whole.end;
    if (range.end > whole.end) DoubtEnd(range, last);
    return true;
  }

  // If ranges were lost, the row that closed this one may be among them.
  void DoubtEnd(const RangeEvent& range, const Stretch& stretch) const {
    const std::optional<Source> source = SourceOf(Kind::kRange, model_.ShapeOf(range));
    if (!source || (lost_ & Bit(*source)) == 0) return;
    stretch.window->Add({Bit(*source), CoverageState::kPartial,
                         "A range that seems open may have ended in the records that were lost.",
                         "", 0, Gap::Effect::kUnsure});
  }

  // A window that never closed ends with its last record.
  std::int64_t EndOfRecording(std::int64_t edge) {
    if (edge != kEndOfTime) return edge;
    if (!latest_) latest_ = LatestTime(process_);
    return *latest_;
  }

  const Model& model_;
  Process& process_;
  const Stretches& stretches_;
  const Intervals& kept_time_;
  const Sources lost_ = SourcesWithLoss(process_);
  std::vector<std::int64_t> work_ends_;  // by stretch, of the work that it keeps
  // How many of the unsure launches before each lie in a window.
  std::vector<std::uint32_t> held_launches_ = {0};
  std::optional<std::int64_t> latest_;
};

bool AnyWorkLacksCall(const Process& process) {
  CallFinder calls(process.calls);
  return std::any_of(kGpuKinds.begin(), kGpuKinds.end(), [&](Kind kind) {
    return std::any_of(process.Of(kind).begin(), process.Of(kind).end(), [&](const Event& work) {
      return calls.Find(work.correlation) == nullptr && process.unsure_launches.Of(work) == nullptr;
    });
  });
}

// An import has no edges. After a step of the clock there are edges, but no time can be held to
// them.
void KeepAll(const Model& model, Process& process) {
  for (WindowInfo& window : process.windows) {
    const bool has_others_work =
        window.shared_begin || (window.shared_end && AnyWorkLacksCall(process));
    if (!has_others_work) continue;
    AddDoubt(
        window,
        "The clock was stepped, so work from just outside the Session cannot be told from its own.",
        "Record again.");
  }
  for (RangeEvent& range : process.ranges) range.cut = IsOpen(model, range);
}

}  // namespace

void KeepWindows(const Model& model, Process& process, const Intervals& kept_time) {
  const Stretches stretches(process.windows);
  if (stretches.keep_all()) return KeepAll(model, process);
  Trimmer(model, process, stretches, kept_time).Run();
}

}  // namespace gpuprof::impl
