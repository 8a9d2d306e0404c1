#include "lib/analyze/part_loader.h"

#include <algorithm>
#include <array>
#include <map>
#include <memory>
#include <set>
#include <utility>
#include <vector>

#include "lib/analyze/assemble.h"
#include "lib/analyze/attachments.h"
#include "lib/analyze/decode.h"
#include "lib/analyze/provenance.h"
#include "lib/analyze/stretches.h"

namespace gpuprof::impl {
namespace {

// Muted calls and other threads leave holes in a run of ids. To take those too costs little.
constexpr std::uint64_t kIdSlack = 32;
// A capture record may be stamped this far from its call.
constexpr std::int64_t kCaptureSkewNs = 1000;

constexpr bool SharesIds(const KindRow& row) {
  return row.kind == Kind::kCall || row.join == Join::kByCall;
}

// Which rows of a kind are wanted: those that overlap one of the times or have one of the ids.
struct RowChoice {
  SpanSet times;
  SpanSet ids;
  const SpanSet* times_of_ids = nullptr;  // if set, an id counts only for rows that start in these

  [[nodiscard]] bool IdsCountIn(std::int64_t from_ns, std::int64_t to_ns) const {
    return times_of_ids == nullptr || times_of_ids->Touches(Point(from_ns), Point(to_ns));
  }
  [[nodiscard]] bool Has(const Event& event, std::uint64_t id) const {
    return times.Touches(Point(event.start), Point(std::max(event.start, event.end))) ||
           (id != 0 && ids.Has(id) && IdsCountIn(event.start, event.start));
  }
  [[nodiscard]] bool MayHaveSome(const Extent& extent) const {
    return times.Touches(Point(extent.first_ns), Point(extent.last_ns)) ||
           (extent.last_id != 0 && ids.Touches(extent.first_id, extent.last_id) &&
            IdsCountIn(extent.first_ns, extent.last_ns));
  }
  [[nodiscard]] bool HasAll(const Extent& extent) const {
    return times.Covers(Point(extent.first_ns), Point(extent.last_ns));
  }
  void Settle() {
    times.Settle();
    ids.Settle();
  }
  void Add(const RowChoice& other) {
    times.Add(other.times);
    ids.Add(other.ids);
    Settle();
  }
};

void AddTimeOf(const Event& event, SpanSet& times, std::int64_t margin_ns = 0) {
  if (event.start == 0) return;
  const std::uint64_t from = Point(std::max<std::int64_t>(1, event.start - margin_ns));
  times.Add(from, Point(std::max(event.start, event.end) + margin_ns));
}

class PartLoader {
 public:
  PartLoader(const ChunkIndex& index, const ProcessPlan& plan, Model& model, ShapeTable& shapes,
             std::uint64_t& room)
      : index_(index),
        plan_(plan),
        model_(model),
        shapes_(shapes),
        room_(room),
        most_held_bytes_(room / 4),
        process_(model.processes.emplace_back()) {
    process_.stream_id = plan.process->stream_id;
    process_.info = plan.process->info;
    process_.windows = plan.process->windows;
  }

  Process& Run(const PartRequest& request) {
    SpanSet asked;
    asked.Add(Point(request.from_ns), Point(request.to_ns));
    if (request.with_extremes) asked.Add(0);
    asked.Settle();
    // Events from other times would make pages seem to move the same way twice running.
    for (const KindRow& row : kKindTable) {
      if (row.trim == Trim::kUntilWorkEnds) Take(row.kind, {asked, SpanSet()});
    }
    SpanSet times = TimesFor(request, asked);
    if (request.with_all_memory || !process_.um.empty()) TakeAllMemory();
    TakeByIds(times);
    TakeByThreads(times);
    TakeRanges(times);
    return process_;
  }

 private:
  struct HeldChunk {
    std::unique_ptr<FetchedChunk> fetched;
    std::vector<std::uint32_t> shapes;  // the model's for each of its own, or kNone so far
  };

  // Good until the next call. Most chunks are needed more than once.
  HeldChunk& Hold(std::size_t place) {
    if (const auto held = held_.find(place); held != held_.end()) return held->second;
    if (held_bytes_ > most_held_bytes_) {
      held_.clear();
      held_bytes_ = 0;
    }
    HeldChunk& held = held_[place];
    held.fetched = FetchChecked(fetcher_, index_.chunks[place]);
    held.shapes.assign(held.fetched->decoded.shapes.size(), kNone);
    held_bytes_ += held.fetched->content.size() + held.shapes.size() * sizeof(Shape);
    return held;
  }

  void Charge(std::uint64_t bytes) {
    if (bytes + shapes_.bytes() > room_) throw PartTooLarge();
    room_ -= bytes;
  }

  // Adds the rows of `choice` that no earlier choice for this kind had.
  void Take(Kind kind, const RowChoice& choice) {
    RowChoice& taken = taken_[IndexOf(kind)];
    const auto wanted = [&](const Extent& e) { return choice.MayHaveSome(e) && !taken.HasAll(e); };
    for (const std::size_t place : plan_.extents->Of(kind).ChunksWhere(wanted)) {
      HeldChunk& held = Hold(place);
      for (const RowColumns& rows : held.fetched->decoded.kinds) {
        if (rows.kind == kind) TakeRows(rows, choice, taken, held);
      }
    }
    taken.Add(choice);
  }

  void TakeRows(const RowColumns& rows, const RowChoice& choice, const RowChoice& taken,
                HeldChunk& held) {
    const DecodedChunk& chunk = held.fetched->decoded;
    const auto take = [&](auto& records, auto record, std::uint64_t id) {
      if (!choice.Has(record, id) || taken.Has(record, id)) return;
      std::uint32_t& shape = held.shapes[record.shape];
      if (shape == kNone) shape = shapes_.Intern(chunk.shapes[record.shape], chunk.names);
      record.shape = shape;
      Charge(BytesOfRecord(rows.kind));
      *records.Extend(1) = record;
    };
    const Fields fields = RowOf(rows.kind).fields;
    if (fields == Fields::kNarrow) {
      Array<Event>& records = process_.Of(rows.kind);
      rows.ForEach<false>([&](std::uint32_t shape, const Row& row) {
        take(records, EventFrom(row, shape), static_cast<std::uint32_t>(row.id));
      });
    } else if (fields == Fields::kWide) {
      Array<MemoryEvent>& records = process_.Of<MemoryEvent>(rows.kind);
      rows.ForEach([&](std::uint32_t shape, const Row& row) {
        take(records, MemoryEventFrom(row, shape), static_cast<std::uint32_t>(row.id));
      });
    } else {
      rows.ForEach([&](std::uint32_t shape, const Row& row) {
        if ((chunk.shapes[shape].flags & kRangeOpen) == 0)
          take(process_.ranges, RangeEventFrom(row, shape), row.id);
      });
    }
  }

  SpanSet TimesFor(const PartRequest& request, const SpanSet& asked) {
    SpanSet times = asked;
    times.Add(plan_.times);
    const Stretches stretches(process_.windows);
    for (const KindRow& row : kKindTable) {
      if (row.trim != Trim::kUntilWorkEnds) continue;
      WithRecords(process_, row.kind, [&](const auto& records) {
        for (const Event& event : records) {
          // It belongs to the kernels that ran at its start.
          if (event.start != 0 && event.start < request.from_ns) times.Add(Point(event.start));
          // After its window's end, it is kept if any of that window's work ends later.
          const std::size_t near = stretches.IndexNear(event.start);
          if (event.start <= stretches.all()[near].end) continue;
          const bool last = near + 1 == stretches.all().size();
          times.Add(Point(event.start), Point(last ? kEndOfTime : stretches.all()[near + 1].begin));
        }
      });
    }
    if (request.with_extremes) AddExtremeWork(times);
    times.Settle();
    return times;
  }

  // Some checks ask whether a kind of work came at all, and the overview when work ended.
  void AddExtremeWork(SpanSet& times) const {
    for (const Kind kind : kGpuKinds) {
      std::int64_t first = kEndOfTime;
      std::int64_t last = 0;
      for (const Extent& extent : plan_.extents->Of(kind).all()) {
        if (!extent.Has(Extent::kUnplaced)) first = std::min(first, extent.first_ns);
        last = std::max(last, extent.last_ns);
      }
      if (last == 0) continue;
      times.Add(Point(first));
      times.Add(Point(last));
    }
  }

  void TakeAllMemory() {
    RowChoice all;
    all.times.Add(0, Point(kEndOfTime));
    for (const Kind kind : {Kind::kAllocation, Kind::kLabel}) Take(kind, all);
  }

  // Ids begin anew each time that a sampled Session attaches, and join records only within one
  // attachment. These are the attachments of the records so far.
  [[nodiscard]] SpanSet AttachmentsSoFar() const {
    const Attachments attachments(process_);
    SpanSet times;
    if (attachments.empty()) times.Add(0, Point(kEndOfTime));
    for (const KindRow& row : kKindTable) {
      if (attachments.empty() || !SharesIds(row)) continue;
      WithRecords(process_, row.kind, [&](const auto& records) {
        for (const Event& event : records) {
          const auto [from_ns, to_ns] = attachments.Around(event.start);
          times.Add(Point(from_ns), Point(to_ns));
        }
      });
    }
    times.Add(0);
    times.Settle();
    return times;
  }

  // Afterwards, of the records that share an id, either all are here or none is.
  void TakeByIds(const SpanSet& times) {
    RowChoice by_id{SpanSet(), SpanSet(kIdSlack)};
    for (const KindRow& row : kKindTable) {
      if (!SharesIds(row)) continue;
      Take(row.kind, {times, SpanSet()});
      WithRecords(process_, row.kind, [&](const auto& records) {
        for (const Event& event : records) {
          if (event.correlation != 0) by_id.ids.Add(event.correlation);
        }
      });
    }
    // Work whose call is missing is then numbered just ahead of its attachment's first call, which
    // may have any id if calls were lost.
    if (plan_.ids_repeat && !Attachments(process_).empty())
      by_id.ids.Add(1, HasEveryRecord(process_, Bit(Source::kApiCalls)) ? kIdSlack : UINT32_MAX);
    by_id.ids.Settle();
    const SpanSet attachments = AttachmentsSoFar();
    by_id.times_of_ids = &attachments;
    AddNeighbouringCalls(by_id);
    for (const KindRow& row : kKindTable) {
      if (SharesIds(row)) Take(row.kind, by_id);
    }
  }

  // Work whose call is missing is placed by the calls on either side of its id.
  void AddNeighbouringCalls(RowChoice& choice) {
    SpanSet& ids = choice.ids;
    const std::vector<SpanSet::Span>& spans = ids.spans();
    std::vector<std::uint64_t> below(spans.size(), 0);
    std::vector<std::uint64_t> above(spans.size(), UINT64_MAX);
    const auto offer = [&](std::uint64_t id) {
      const std::size_t next = ids.FirstReaching(id);
      if (id == 0 || (next < spans.size() && spans[next].first <= id)) return;
      if (next < spans.size()) below[next] = std::max(below[next], id);
      if (next > 0) above[next - 1] = std::min(above[next - 1], id);
    };
    // Of an extent that lies between two spans, only its first and last id can be nearest.
    const auto straddles = [&](const Extent& extent) {
      if (!choice.IdsCountIn(extent.first_ns, extent.last_ns)) return false;
      offer(extent.first_id);
      offer(extent.last_id);
      return ids.Touches(extent.first_id, extent.last_id) &&
             !ids.Covers(extent.first_id, extent.last_id);
    };
    for (const std::size_t place : plan_.extents->Of(Kind::kCall).ChunksWhere(straddles)) {
      for (const RowColumns& rows : Hold(place).fetched->decoded.kinds) {
        if (rows.kind != Kind::kCall) continue;
        rows.ForEach<false>(
            [&](std::uint32_t, const Row& row) { offer(static_cast<std::uint32_t>(row.id)); });
      }
    }
    for (std::size_t i = 0; i < below.size(); ++i) {
      if (below[i] != 0) ids.Add(below[i]);
      if (above[i] != UINT64_MAX) ids.Add(above[i]);
    }
    ids.Settle();
  }

  // Takes the kinds that go by time alone, and adds to `times` those of what belongs to ranges.
  void TakeByThreads(SpanSet& times) {
    SpanSet with_calls = times;
    for (const Event& call : process_.calls) {
      if (!times.Covers(Point(call.start - kCaptureSkewNs), Point(call.end + kCaptureSkewNs)))
        AddTimeOf(call, with_calls, kCaptureSkewNs);
    }
    with_calls.Settle();
    for (const KindRow& row : kKindTable) {
      if (SharesIds(row) || row.kind == Kind::kRange || row.trim == Trim::kUntilWorkEnds) continue;
      Take(row.kind, {row.kind == Kind::kCapture ? with_calls : times, SpanSet()});
    }
    times = std::move(with_calls);
    for (const Event& call : process_.Of(Kind::kOsCall)) AddTimeOf(call, times);
    times.Settle();
  }

  // A range's place in the tree is settled at its start, and by the range that its token names.
  void TakeRanges(const SpanSet& times) {
    std::set<std::uint32_t> workers;
    for (const ThreadInfo& thread : process_.info.threads) {
      if (IsAutogradWorker(thread)) workers.insert(thread.id);
    }
    RowChoice next{times, SpanSet()};
    // Work reaches the ranges that are open at these times, so those need their own places.
    SpanSet reached = times;
    SpanSet named_by_tokens;
    std::vector<std::size_t> unplaced;
    for (std::size_t seen = 0; !next.times.spans().empty() || !next.ids.spans().empty();) {
      TakeUnclosedRanges(next);
      Take(Kind::kRange, next);
      next = RowChoice{SpanSet(), SpanSet()};
      for (; seen < process_.ranges.size(); ++seen) {
        unplaced.push_back(seen);
        if (const std::uint64_t token = process_.ranges[seen].parent_id) next.ids.Add(token);
      }
      named_by_tokens.Add(next.ids);
      named_by_tokens.Settle();
      for (const std::size_t i : unplaced) {
        const RangeEvent& range = process_.ranges[i];
        const bool inherits = workers.count(model_.ShapeOf(range).thread) != 0;
        if (inherits || named_by_tokens.Has(range.id)) next.times.Add(Point(range.start));
      }
      reached.Add(next.times);
      reached.Settle();
      // The others are only ancestors. To go on from their starts would follow the staggered steps
      // of two threads back to the trace's begin.
      const auto place = [&](std::size_t i) {
        const RangeEvent& range = process_.ranges[i];
        const std::int64_t end =
            IsOpen(model_, range) ? kEndOfTime : std::max(range.start, range.end);
        if (!reached.Touches(Point(range.start), Point(end))) return false;
        if (!times.Has(Point(range.start))) next.times.Add(Point(range.start));
        return true;
      };
      unplaced.erase(std::remove_if(unplaced.begin(), unplaced.end(), place), unplaced.end());
      next.Settle();
    }
  }

  // Before the same choice's closed ranges are taken.
  void TakeUnclosedRanges(const RowChoice& choice) {
    for (const UnclosedRange& range : plan_.unclosed) {
      Event span = EventFrom(range.row, 0);
      if (span.start != 0) span.end = range.reach_ns;
      const RowChoice& taken = taken_[IndexOf(Kind::kRange)];
      if (!choice.Has(span, range.row.id) || taken.Has(span, range.row.id)) continue;
      Charge(BytesOfRecord(Kind::kRange));
      *process_.ranges.Extend(1) =
          RangeEventFrom(range.row, shapes_.Intern(range.shape, range.names));
    }
  }

  const ChunkIndex& index_;
  const ProcessPlan& plan_;
  const Model& model_;
  ShapeTable& shapes_;
  std::uint64_t& room_;
  const std::uint64_t most_held_bytes_;
  Process& process_;
  std::array<RowChoice, kKindCount> taken_;
  ChunkFetcher fetcher_;
  std::map<std::size_t, HeldChunk> held_;  // by their place in the index
  std::uint64_t held_bytes_ = 0;
};

}  // namespace

Process& LoadPart(const ChunkIndex& index, const ProcessPlan& plan, const PartRequest& request,
                  Model& model, ShapeTable& shapes, std::uint64_t& room) {
  return PartLoader(index, plan, model, shapes, room).Run(request);
}

}  // namespace gpuprof::impl
