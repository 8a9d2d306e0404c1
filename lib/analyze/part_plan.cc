#include "lib/analyze/part_plan.h"

#include <algorithm>
#include <iterator>
#include <map>
#include <optional>
#include <set>
#include <string_view>
#include <utility>

#include "absl/functional/function_ref.h"
#include "lib/analyze/assemble.h"
#include "lib/analyze/attachments.h"
#include "lib/analyze/decode.h"
#include "lib/analyze/graph_runs.h"
#include "lib/analyze/read_limit.h"
#include "lib/analyze/shape_table.h"
#include "lib/analyze/stretches.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

using Extents = std::vector<const IndexedExtent*>;

struct ScannedRow {
  const Row& row;
  Event event;  // whose shape is the chunk's
  const DecodedChunk& chunk;

  [[nodiscard]] const Shape& shape() const { return chunk.shapes[event.shape]; }
  [[nodiscard]] std::string_view name() const { return chunk.names[shape().name]; }
  [[nodiscard]] bool open() const { return (shape().flags & kRangeOpen) != 0; }
};
using RowTest = absl::FunctionRef<bool(const ScannedRow&)>;

template <class F>
Extents ExtentsWhere(const ExtentList& list, F wanted) {
  Extents extents;
  for (const IndexedExtent& extent : list.all()) {
    if (wanted(extent)) extents.push_back(&extent);
  }
  return extents;
}

// Searches the rows behind extents of one kind.
class RowScanner {
 public:
  explicit RowScanner(const ChunkIndex& index) : index_(index) {}

  // Gives all the rows of their kind in their chunks, each once.
  void Scan(const Extents& extents, absl::FunctionRef<void(const ScannedRow&)> fn) {
    std::set<std::size_t> seen;
    for (const IndexedExtent* extent : extents) {
      if (!seen.insert(extent->chunk).second) continue;
      if (!held_ || held_place_ != extent->chunk)
        held_ = FetchChecked(fetcher_, index_.chunks[extent->chunk]);
      held_place_ = extent->chunk;
      for (const RowColumns& rows : held_->decoded.kinds) {
        if (!extent->Is(rows.kind)) continue;
        rows.ForEach([&](std::uint32_t shape, const Row& row) {
          fn({row, EventFrom(row, shape), held_->decoded});
        });
      }
    }
  }

  // Of the rows with a start that pass the test, the earliest start.
  std::optional<std::int64_t> FirstStart(Extents extents, RowTest test) {
    std::sort(extents.begin(), extents.end(),
              [](auto* a, auto* b) { return a->first_ns < b->first_ns; });
    std::optional<std::int64_t> first;
    for (const IndexedExtent* extent : extents) {
      if (first && extent->first_ns >= *first) break;
      Scan({extent}, [&](const ScannedRow& row) {
        const std::int64_t start = row.event.start;
        if (start != 0 && start < first.value_or(kEndOfTime) && test(row)) first = start;
      });
    }
    return first;
  }

  // Likewise the latest end, or start of a row without an end.
  std::optional<std::int64_t> LastEnd(Extents extents, RowTest test) {
    std::sort(extents.begin(), extents.end(),
              [](auto* a, auto* b) { return a->last_ns > b->last_ns; });
    std::optional<std::int64_t> last;
    for (const IndexedExtent* extent : extents) {
      if (last && extent->last_ns <= *last) break;
      Scan({extent}, [&](const ScannedRow& row) {
        const std::int64_t end = std::max(row.event.start, row.event.end);
        if (end > last.value_or(0) && test(row)) last = end;
      });
    }
    return last;
  }

 private:
  const ChunkIndex& index_;
  ChunkFetcher fetcher_;
  std::unique_ptr<FetchedChunk> held_;
  std::size_t held_place_ = 0;
};

class ProcessPlanner {
 public:
  ProcessPlanner(RowScanner& scanner, Process& process, const ProcessExtents& extents)
      : scanner_(scanner),
        process_(process),
        calls_(extents.Of(Kind::kCall)),
        ranges_(extents.Of(Kind::kRange)),
        stretches_(process.windows),
        plan_{&process, &extents, {}, false, SpanSet()} {}

  ProcessPlan Run(bool thorough) && {
    FindUnclosedRanges(thorough || MayHaveLostRanges());
    plan_.ids_repeat = IdsWrap() || IdsBeginAgain();
    AddFlightRecorders();
    AddEndOfRecording();
    AddRangesAfterUnpopped();
    AddCaptures();
    AddGraphsWithoutFlags();
    AddLivesOfWaiters();
    plan_.times.Settle();
    return std::move(plan_);
  }

 private:
  void AddTime(std::optional<std::int64_t> time_ns) {
    if (time_ns) plan_.times.Add(Point(*time_ns));
  }

  // Whether an id of the highest quarter comes before one of the lowest.
  [[nodiscard]] bool IdsWrap() const {
    constexpr std::uint64_t kQuarter = 1 << 30;
    std::int64_t first_high_ns = kEndOfTime;
    std::int64_t last_low_ns = 0;
    for (const Extent& extent : calls_.all()) {
      if (extent.Has(Extent::kUnplaced) || extent.last_id == 0) continue;
      if (extent.last_id >= 3 * kQuarter) first_high_ns = std::min(first_high_ns, extent.first_ns);
      if (extent.first_id < kQuarter) last_low_ns = std::max(last_low_ns, extent.last_ns);
    }
    return first_high_ns < last_low_ns;
  }

  // Whether a later attachment has an id that is no higher than one of an earlier one.
  [[nodiscard]] bool IdsBeginAgain() const {
    const Attachments attachments(process_);
    std::map<std::size_t, std::pair<std::uint64_t, std::uint64_t>> ids;  // by attachment
    for (const Extent& extent : calls_.all()) {
      if (extent.Has(Extent::kUnplaced) || extent.last_id == 0) continue;
      const std::size_t attachment = attachments.By(extent.first_ns);
      // Its bounds cannot tell, and CUPTI's ids do begin again.
      if (attachment != attachments.By(extent.last_ns)) return true;
      auto& [least, most] =
          ids.try_emplace(attachment, extent.first_id, extent.last_id).first->second;
      least = std::min(least, extent.first_id);
      most = std::max(most, extent.last_id);
    }
    return std::adjacent_find(ids.begin(), ids.end(), [](const auto& earlier, const auto& later) {
             return later.second.first <= earlier.second.second;
           }) != ids.end();
  }

  [[nodiscard]] bool MayHaveLostRanges() const {
    const auto loses = [](const Gap& gap) {
      return gap.state == CoverageState::kPartial && gap.effect != Gap::Effect::kDetail &&
             (gap.sources & kRangeSources) != 0 && gap.cause != kNoEnd;
    };
    return std::any_of(process_.windows.begin(), process_.windows.end(), [&](const auto& window) {
      return std::any_of(window.gaps.begin(), window.gaps.end(), loses);
    });
  }

  // The recorder writes all of its open ranges each time that it writes any. So one that never
  // closes is among the last that were written in its stretch, by one of a few writers.
  [[nodiscard]] Extents LastOfEachStretch(Extents open) const {
    constexpr std::size_t kLastChunks = 8;
    std::stable_sort(open.begin(), open.end(),
                     [](auto* a, auto* b) { return a->last_ns > b->last_ns; });
    std::map<std::size_t, std::set<std::size_t>> chunks;  // by stretch
    Extents last;
    for (const IndexedExtent* extent : open) {
      std::set<std::size_t>& taken = chunks[stretches_.IndexNear(extent->last_ns)];
      if (taken.size() < kLastChunks && taken.insert(extent->chunk).second) last.push_back(extent);
    }
    return last;
  }

  void FindUnclosedRanges(bool reads_every_open_row) {
    const auto is_open = [](const Extent& extent) { return extent.Has(Extent::kOpen); };
    const Extents open = ExtentsWhere(ranges_, is_open);
    Allowance allowance("The open ranges of this trace", "Read a shorter trace");
    std::map<std::uint64_t, UnclosedRange> by_id;
    scanner_.Scan(reads_every_open_row ? open : LastOfEachStretch(open), [&](const ScannedRow& r) {
      if (!r.open()) return;
      const auto [entry, added] = by_id.try_emplace(r.row.id);
      if (!added && r.event.end <= EventFrom(entry->second.row, 0).end) return;
      if (added) allowance.Charge(2 * sizeof(UnclosedRange) + r.name().size());
      Shape shape = r.shape();
      std::vector<std::string> names = {"", std::string(r.name()),
                                        std::string(r.chunk.names[shape.domain])};
      shape.name = 1;
      shape.domain = 2;
      shape.demangled = shape.short_name = 0;
      entry->second = {r.row, shape, std::move(names),
                       std::max(r.event.end, stretches_.Near(r.event.end).end)};
    });
    // A row that closes a range has its id and its start.
    const Extents closing = ExtentsWhere(ranges_, [&](const Extent& extent) {
      if (is_open(extent)) return false;
      for (auto range = by_id.lower_bound(extent.first_id);
           range != by_id.end() && range->first <= extent.last_id; ++range) {
        const std::int64_t start = EventFrom(range->second.row, 0).start;
        if (extent.first_ns <= start && start <= extent.last_ns) return true;
      }
      return false;
    });
    scanner_.Scan(closing, [&](const ScannedRow& row) {
      if (!row.open()) by_id.erase(row.row.id);
    });
    for (auto& [id, range] : by_id) plan_.unclosed.push_back(std::move(range));
  }

  // Its begin moves back to a call from this time.
  void AddFlightRecorders() {
    for (const WindowInfo& window : process_.windows) {
      if (window.retained_from_ns > 0 && window.retained_from_ns < window.begin_ns)
        plan_.times.Add(Point(window.retained_from_ns), Point(window.begin_ns));
    }
  }

  // Where a window never closed, an open range lasts until the last record.
  void AddEndOfRecording() {
    if (plan_.unclosed.empty() || stretches_.all().back().end != kEndOfTime) return;
    std::int64_t last = 0;
    for (const Kind kind : {Kind::kKernel, Kind::kCopy, Kind::kMemset, Kind::kCall, Kind::kRange}) {
      const Extents all = ExtentsWhere(plan_.extents->Of(kind), [](const Extent&) { return true; });
      const auto timed = [](const ScannedRow& row) { return row.event.timed(); };
      last = std::max(last, scanner_.LastEnd(all, timed).value_or(0));
    }
    AddTime(last);
  }

  void AddUnclosedRanges() {
    for (const UnclosedRange& range : plan_.unclosed) AddTime(range.row.start);
  }

  // A range of NCCL's that release 1.0 never heard end lasts until its thread's next one.
  void AddRangesAfterUnpopped() {
    bool any = false;
    for (const UnclosedRange& range : plan_.unclosed) {
      if (range.names[range.shape.domain] != "NCCL") continue;
      any = true;
      const std::uint32_t thread = range.shape.thread;
      const Extents later = ExtentsWhere(ranges_, [&](const Extent& extent) {
        return extent.thread == thread && extent.last_ns > range.row.start;
      });
      AddTime(scanner_.FirstStart(later, [&](const ScannedRow& row) {
        return row.shape().thread == thread && row.event.start > range.row.start;
      }));
    }
    if (any) AddUnclosedRanges();
  }

  // Which launches went into a graph is told by capture records if there is even one, and otherwise
  // by the calls that begin and end a capture.
  void AddCaptures() {
    const ExtentList& additions = plan_.extents->Of(Kind::kCapture);
    if (!additions.empty()) return AddTime(additions.all().front().first_ns);
    const auto may = [](const Extent& extent) { return extent.Has(Extent::kMayCapture); };
    scanner_.Scan(ExtentsWhere(calls_, may), [&](const ScannedRow& row) {
      if (Contains(row.name(), "BeginCapture") || Contains(row.name(), "EndCapture"))
        AddTime(row.event.start);
    });
  }

  // Release 1.0 did not say which graphs are older than the recording, or have conditional nodes.
  // That is told by how many graphs and conditions were made, and how many graphs ran.
  void AddGraphsWithoutFlags() {
    if (!LacksCallFacts(process_, {})) return;
    const auto any = [](const Extent&) { return true; };
    scanner_.Scan(ExtentsWhere(calls_, any), [&](const ScannedRow& row) {
      if (!Contains(row.name(), "Graph")) return;
      if ((TraitsOfCall(row.name()) & (kInstantiatesGraph | kMakesCondition)) != 0)
        AddTime(row.event.start);
    });
    std::set<std::uint32_t> graphs;
    for (const Kind kind : kGpuKinds) {
      scanner_.Scan(ExtentsWhere(plan_.extents->Of(kind), any), [&](const ScannedRow& row) {
        const bool recorded = row.shape().graph_node != 0 && stretches_.Hold(row.event);
        if (recorded && graphs.insert(GraphOf(row.shape())).second) AddTime(row.event.start);
      });
    }
  }

  // Which thread waits for PyTorch's workers follows from when each first and last did something.
  void AddLivesOfWaiters() {
    std::set<std::uint32_t> workers;
    for (const ThreadInfo& thread : process_.info.threads) {
      if (IsAutogradWorker(thread)) workers.insert(thread.id);
    }
    if (workers.empty()) return;
    struct OfThread {
      Extents calls, launches, ranges;
    };
    std::map<std::uint32_t, OfThread> threads;
    Extents all_launches;
    for (const IndexedExtent& extent : calls_.all()) {
      if (workers.count(extent.thread) != 0) continue;
      threads[extent.thread].calls.push_back(&extent);
      if (!extent.Has(Extent::kMayLaunch)) continue;
      threads[extent.thread].launches.push_back(&extent);
      all_launches.push_back(&extent);
    }
    for (const IndexedExtent& extent : ranges_.all()) {
      if (workers.count(extent.thread) == 0) threads[extent.thread].ranges.push_back(&extent);
    }
    for (const auto& [thread, own] : threads) {
      if (own.launches.empty() && own.ranges.empty()) continue;
      AddCallsOfLife(thread, own.calls, own.launches, all_launches, workers);
      AddRangesOfLife(thread, own.ranges);
    }
    AddUnclosedRanges();
  }

  [[nodiscard]] bool IsKeptLaunch(const ScannedRow& row) const {
    return (TraitsOfCall(row.name()) & kLaunches) != 0 && stretches_.Hold(row.event);
  }

  void AddCallsOfLife(std::uint32_t thread, const Extents& calls, const Extents& launches,
                      const Extents& all_launches, const std::set<std::uint32_t>& workers) {
    AddTime(scanner_.LastEnd(calls, [&](const ScannedRow& row) {
      return row.shape().thread == thread && stretches_.Hold(row.event);
    }));
    const auto own_launch = [&](const ScannedRow& row) {
      return row.shape().thread == thread && IsKeptLaunch(row);
    };
    AddTime(scanner_.FirstStart(launches, own_launch));
    std::int64_t last_start = 0;
    AddTime(scanner_.LastEnd(launches, [&](const ScannedRow& row) {
      if (!own_launch(row)) return false;
      last_start = std::max(last_start, row.event.start);
      return true;
    }));
    if (last_start == 0) return;
    AddTime(last_start);
    Extents later;
    std::copy_if(all_launches.begin(), all_launches.end(), std::back_inserter(later),
                 [&](const Extent* extent) { return extent->last_ns > last_start; });
    AddTime(scanner_.FirstStart(later, [&](const ScannedRow& row) {
      return row.event.start > last_start && workers.count(row.shape().thread) == 0 &&
             IsKeptLaunch(row);
    }));
  }

  void AddRangesOfLife(std::uint32_t thread, const Extents& ranges) {
    const auto kept = [&](const ScannedRow& row) {
      const Stretch* first = stretches_.FirstEndingAfter(row.event.start);
      return row.shape().thread == thread && first != nullptr && first->begin <= row.event.end;
    };
    AddTime(scanner_.FirstStart(ranges, kept));
    AddTime(scanner_.LastEnd(ranges, kept));
  }

  RowScanner& scanner_;
  const Process& process_;
  const ExtentList& calls_;
  const ExtentList& ranges_;
  const Stretches stretches_;
  ProcessPlan plan_;
};

// Gives a process one record of each kind that it has, which is enough for the steps that ask only
// whether there is any. One that may be a bystander gets a call of each name, as that depends on
// them.
void AddTokenRecords(RowScanner& scanner, ShapeTable& shapes, const ProcessExtents& extents,
                     Process& process) {
  for (const KindRow& row : kKindTable) {
    if (row.kind == Kind::kCall || extents.Of(row.kind).empty()) continue;
    Shape shape;
    shape.type = kUmToDevice;
    WithRecords(process, row.kind, [&](auto& records) {
      *records.Extend(1) = {};
      records.begin()->shape = shapes.Intern(shape);
    });
  }
  const auto add_call = [&](std::string_view name) {
    Shape shape;
    shape.name = shapes.Intern(name);
    *process.calls.Extend(1) = {0, 0, 0, shapes.Intern(shape)};
  };
  const ExtentList& calls = extents.Of(Kind::kCall);
  const auto launches = [](const Extent& extent) { return extent.Has(Extent::kMayLaunch); };
  if (calls.empty()) return;
  if (HasGpuWork(process) || !process.ranges.empty() || !ExtentsWhere(calls, launches).empty())
    return add_call("");
  std::set<std::string, std::less<>> names;
  scanner.Scan(ExtentsWhere(calls, [](const Extent&) { return true; }), [&](const ScannedRow& row) {
    if (names.count(row.name()) == 0) add_call(*names.emplace(row.name()).first);
  });
}

}  // namespace

std::vector<ProcessPlan> PlanProcesses(ChunkIndex& index, bool thorough) {
  Model& model = index.model;
  model.names.clear();
  ShapeTable shapes(model);
  RowScanner scanner(index);
  for (Process& process : model.processes)
    AddTokenRecords(scanner, shapes, index.extents.at(process.stream_id), process);
  DropBystanders(model);
  std::vector<ProcessPlan> plans;
  for (Process& process : model.processes) {
    PrepareWindows(process);
    const ProcessExtents& extents = index.extents.at(process.stream_id);
    plans.push_back(ProcessPlanner(scanner, process, extents).Run(thorough));
  }
  return plans;
}

}  // namespace gpuprof::impl
