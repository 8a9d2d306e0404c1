#include "lib/report/overview/time_split.h"

#include <algorithm>
#include <utility>
#include <vector>

#include "lib/analyze/provenance.h"
#include "lib/report/idle_time.h"
#include "lib/report/overview/wall_time.h"

namespace gpuprof::impl {
namespace {

// The driver spends several times as long on a page fault as its migrations show, so the time
// between events that come this close is paging too.
constexpr std::int64_t kPagingPauseNs = 100000;
constexpr std::int64_t kStagedCopyBytes = 1 << 20;

struct Paging {
  TimeSet stalls;  // of kernels
  TimeSet any;
};

Paging PagingOf(const Selection& devices, const Process& process) {
  std::vector<TimeSet::Span> stalls;
  std::vector<TimeSet::Span> any;
  devices.ForEach<MemoryEvent>(process, Kind::kUm, [&](const MemoryEvent& event) {
    const Shape& shape = devices.model().ShapeOf(event);
    const bool stall = shape.type == kUmGpuFault || shape.type == kUmThrottling;
    const bool fault = stall || shape.type == kUmCpuFault;
    if (event.start == 0 || !(fault || IsMigration(shape.type))) return;
    any.emplace_back(event.start, event.start + event.duration());
    // A prefetch beside a kernel holds nothing up.
    const bool on_demand = IsMigration(shape.type) && shape.type != kUmToHost &&
                           (shape.flags == kByFault || shape.flags == kByDriver);
    if (on_demand || stall) stalls.push_back(any.back());
  });
  if (any.empty()) return {};
  for (const Event& call : process.calls) {
    if (devices.model().Does(call, kPrefetches) && call.timed())
      any.emplace_back(call.start, call.end);
  }
  return {TimeSet(std::move(stalls), kPagingPauseNs), TimeSet(std::move(any), kPagingPauseNs)};
}

// Adds up one part of a run.
class PartLedger {
 public:
  PartLedger(RunPart& part, const Paging& paging)
      : time_(part.time),
        split_(part.split),
        stalls_(paging.stalls.And(time_)),
        paging_(paging.any.And(time_)) {}

  // In order of their starts.
  void AddWork(Kind kind, const Event& work) {
    split_.busy_ns += time_.Between(std::max(work.start, busy_until_), work.end);
    busy_until_ = std::max(busy_until_, work.end);
    std::int64_t& until = kind == Kind::kKernel ? kernels_until_ : copies_until_;
    const std::int64_t from = std::max(work.start, until);
    until = std::max(until, work.end);
    (kind == Kind::kKernel ? kernels_ns_ : copies_ns_) += time_.Between(from, work.end);
    if (kind == Kind::kKernel) stalled_ns_ += stalls_.Between(from, work.end);
  }

  void AddIdle(Limit cause, std::int64_t from, std::int64_t to) {
    const std::int64_t paging_ns = paging_.Between(from, to);
    split_[Limit::kByMigrations] += paging_ns;
    split_[cause] += time_.Between(from, to) - paging_ns;
  }

  // The end of one window and the beginning of the next, of which it is unknown what came between.
  void AddEdges(const IdleGap& gap) {
    const std::int64_t from = gap.start - gap.skipped_ns;
    const bool brief = time_.Between(from, gap.start) <= kLaunchGapNs;
    AddIdle(brief ? Limit::kByLaunches : Limit::kByHostCode, from, gap.start);
  }

  // A prefetch or a fault holds queued work up for much longer than its migrations take.
  void AddHeld(const IdleGap& gap) {
    const std::int64_t ns = time_.Between(gap.end - gap.held_ns, gap.end);
    const bool paging = paging_.Between(gap.start, gap.end) > 0;
    split_[paging ? Limit::kByMigrations : Limit::kByWaits] += ns;
    if (!paging) split_.queued_ns += ns;
  }

  // The GPU would have been idle for this long even if nothing had held the earlier work up.
  void Uncover(Limit cause, const IdleGap& gap) {
    if (gap.hidden_ns == 0 || time_.Between(gap.work->start, gap.work->end) == 0) return;
    const std::int64_t ns = std::min(gap.hidden_ns, split_.queued_ns);
    split_.queued_ns -= ns;
    split_[Limit::kByWaits] -= ns;
    split_[cause] += ns;
  }

  // Where kernels and copies overlap, the time goes to those that take longer in all.
  void Finish() {
    const std::int64_t kernels_ns =
        kernels_ns_ >= copies_ns_ ? kernels_ns_ : split_.busy_ns - copies_ns_;
    const std::int64_t stalled_ns = std::min(stalled_ns_, kernels_ns);
    split_[Limit::kByKernels] = kernels_ns - stalled_ns;
    split_[Limit::kByMigrations] += stalled_ns;
    split_[Limit::kByCopies] += split_.busy_ns - kernels_ns;
    split_.wall_ns = time_.length();
  }

 private:
  const TimeSet& time_;
  TimeSplit& split_;
  TimeSet stalls_, paging_;
  std::int64_t busy_until_ = 0, kernels_until_ = 0, copies_until_ = 0;
  std::int64_t kernels_ns_ = 0, copies_ns_ = 0, stalled_ns_ = 0;
};

// A gap in some other detail, such as the size of a copy, takes nothing from the times.
CoverageState StateOfWorkTimes(const Process& process) {
  const CoverageState state = StateOf(process, kGpuWork);
  if (state != CoverageState::kPartial || !HasEveryRecord(process, kGpuWork)) return state;
  for (const WindowInfo& window : process.windows) {
    for (const Gap& gap : window.gaps) {
      const bool all_times = gap.state == CoverageState::kPartial && gap.records == 0;
      if (all_times && (gap.sources & kGpuWork) != 0) return state;
    }
  }
  for (const Kind kind : kGpuKinds) {
    const Array<Event>& work = process.Of(kind);
    if (!std::all_of(work.begin(), work.end(), [](const Event& event) { return event.timed(); }))
      return state;
  }
  return CoverageState::kComplete;
}

void AddGap(const Model& model, const IdleGap& gap, PartLedger& ledger) {
  const std::int64_t held_from = gap.end - gap.held_ns;
  // The driver stages a pageable copy before the GPU begins it.
  const bool large_copy = gap.kind == Kind::kCopy && model.BytesOf(*gap.work) >= kStagedCopyBytes;
  const bool staged = large_copy && gap.call != nullptr && model.Does(*gap.call, kCopiesMemory);
  const std::int64_t staged_from =
      staged ? std::clamp(gap.call->start, gap.start, held_from) : held_from;
  const Limit brief_cause = gap.wait != nullptr ? Limit::kByWaits : Limit::kByLaunches;
  const bool long_pause = staged_from - gap.start + gap.hidden_ns > kLaunchGapNs;
  const Limit cause = long_pause ? Limit::kByHostCode : brief_cause;
  ledger.AddIdle(cause, gap.start, staged_from);
  ledger.AddIdle(Limit::kByCopies, staged_from, held_from);
  ledger.AddHeld(gap);
  ledger.Uncover(cause, gap);
}

}  // namespace

const char* NameOf(Limit limit) {
  return std::array{
      "kernels", "copies", "migrations", "launches", "waits", "host code"}[static_cast<std::size_t>(
      limit)];
}

bool TimeSplit::Knows(Limit limit) const {
  if (limit == Limit::kByMigrations) return has_work() && (has_paging || (*this)[limit] > 0);
  return limit < Limit::kByMigrations ? has_work()
                                      : work == CoverageState::kComplete && has_all_calls;
}

std::optional<Limit> TimeSplit::Limiting() const {
  if (wall_ns == 0 || !has_work()) return std::nullopt;
  const auto idle = by_limit.begin() + static_cast<std::ptrdiff_t>(Limit::kByLaunches);
  const std::int64_t working_ns = by_limit[0] + by_limit[1] + by_limit[2];
  const auto largest = working_ns >= wall_ns - working_ns ? std::max_element(by_limit.begin(), idle)
                                                          : std::max_element(idle, by_limit.end());
  const auto limit = static_cast<Limit>(largest - by_limit.begin());
  const bool beyond_doubt = work == CoverageState::kComplete || *largest > wall_ns / 2;
  return Knows(limit) && beyond_doubt ? std::optional(limit) : std::nullopt;
}

void TimeSplit::Add(const TimeSplit& other) {
  AddTo(wall_ns, other.wall_ns);
  AddTo(busy_ns, other.busy_ns);
  AddTo(queued_ns, other.queued_ns);
  for (const Limit limit : kLimits) AddTo((*this)[limit], other[limit]);
  work = std::max(work, other.work);
  has_all_calls = has_all_calls && other.has_all_calls;
  has_paging = has_paging && other.has_paging;
}

bool ProcessRun::has_steady_part() const {
  // A few microseconds of work that never repeats say nothing about a run.
  constexpr std::int64_t kEnoughNs = 1000000;
  const std::int64_t least_ns = steady.repeats ? 0 : std::min(kEnoughNs, whole.split.wall_ns / 100);
  return steady_part.split.wall_ns > least_ns;
}

ProcessRun SplitRun(const Selection& selection, const Selection& devices, const Process& process) {
  ProcessRun run;
  run.process = &process;
  run.steady = SteadyStateOf(selection.model(), process);
  run.whole.time = WallTimeOf(selection, process);
  run.set_up.time = run.whole.time.And(0, run.steady.begin);
  run.steady_part.time = run.whole.time.And(run.steady.begin, run.steady.end);
  run.wind_down.time = run.whole.time.And(run.steady.end, kEndOfTime);

  const Paging paging = PagingOf(devices, process);
  std::array<PartLedger, 3> ledgers = {
      {{run.set_up, paging}, {run.steady_part, paging}, {run.wind_down, paging}}};
  std::int64_t last_end = 0;
  ForEachIdleGap(devices, process, [&](const IdleGap& gap) {
    for (PartLedger& ledger : ledgers) {
      if (last_end == 0) ledger.AddIdle(Limit::kByHostCode, 0, gap.start);
      if (gap.skipped_ns > 0) ledger.AddEdges(gap);
      if (gap.duration() > 0 || gap.hidden_ns > 0) AddGap(selection.model(), gap, ledger);
      ledger.AddWork(gap.kind, *gap.work);
    }
    last_end = std::max(last_end, gap.work->end);
  });
  for (PartLedger& ledger : ledgers) {
    ledger.AddIdle(Limit::kByHostCode, last_end, kEndOfTime);
    ledger.Finish();
  }

  TimeSplit known;
  known.work = StateOfWorkTimes(process);
  known.has_all_calls = StateOf(process, Bit(Source::kApiCalls)) == CoverageState::kComplete;
  known.has_paging = StateOf(process, Bit(Source::kUmHostToDevice) |
                                          Bit(Source::kUmDeviceToHost)) == CoverageState::kComplete;
  for (RunPart* part : {&run.set_up, &run.steady_part, &run.wind_down}) {
    part->split.Add(known);
    run.whole.split.Add(part->split);
  }
  return run;
}

}  // namespace gpuprof::impl
