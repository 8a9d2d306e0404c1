// WalkSlices, of slices.h.

#include <algorithm>
#include <cstdint>
#include <memory>
#include <string>
#include <tuple>
#include <utility>

#include "lib/analyze/outline.h"
#include "lib/analyze/parts.h"
#include "lib/analyze/read_limit.h"
#include "lib/analyze/relay.h"
#include "lib/analyze/slices.h"
#include "lib/base/guard.h"

namespace gpuprof::impl {
namespace {

// Larger slices gain little, and all threads' together stay far below a gigabyte.
constexpr std::uint64_t kMostSliceBytes = 32 << 20;
constexpr std::uint64_t kMostBytesOfAllSlices = 384 << 20;
constexpr std::uint64_t kLeastRoomOfThread = 4 << 20;
// How far the progress has come, in thousandths, after the index and after the survey.
constexpr std::uint64_t kIndexed = 50, kSurveyed = 250, kWalked = 1000;

struct SliceBudget {
  explicit SliceBudget(std::uint64_t limit)
      : all_bytes(limit / 2 + kWorkingRoomBytes / 2),
        threads(std::min<std::uint64_t>(UsableCores(), all_bytes / kLeastRoomOfThread)),
        slice_bytes(std::clamp<std::uint64_t>(std::min(limit / 8, kMostBytesOfAllSlices) / threads,
                                              1, kMostSliceBytes)),
        thread_bytes(std::min(all_bytes / threads, 4 * slice_bytes + kLeastRoomOfThread)) {}

  std::uint64_t all_bytes;
  std::size_t threads;
  std::uint64_t slice_bytes;   // what a slice is planned to own
  std::uint64_t thread_bytes;  // one that needs more is halved
};

struct PlannedSlice {
  std::size_t process = 0;
  std::int64_t from_ns = 0;
  std::int64_t until_ns = kEndOfTime;
};

std::uint64_t BytesOfRecords(const PlannedTrace& trace) {
  std::uint64_t bytes = 0;
  for (const ProcessPlan& plan : trace.processes) {
    for (const KindRow& row : kKindTable) {
      for (const Extent& extent : plan.extents->Of(row.kind).all())
        bytes += extent.rows * BytesOfRecord(row.kind);
    }
  }
  return bytes;
}

// Takes each extent's rows to be spread evenly over its time.
void PlanSlices(const ProcessPlan& plan, std::size_t process, std::uint64_t slice_bytes,
                std::vector<PlannedSlice>& slices) {
  std::vector<std::pair<std::int64_t, long double>> changes;  // a time, and bytes per nanosecond
  for (const KindRow& row : kKindTable) {
    for (const Extent& extent : plan.extents->Of(row.kind).all()) {
      if (extent.Has(Extent::kOpen) || extent.Has(Extent::kUnplaced)) continue;
      const long double rate = static_cast<long double>(extent.rows * BytesOfRecord(row.kind)) /
                               static_cast<long double>(extent.last_ns - extent.first_ns + 1);
      changes.emplace_back(extent.first_ns, rate);
      changes.emplace_back(extent.last_ns + 1, -rate);
    }
  }
  std::sort(changes.begin(), changes.end());
  slices.push_back({process});
  long double rate = 0;
  auto room = static_cast<long double>(slice_bytes);
  std::int64_t now = 0;
  for (const auto& [time, change] : changes) {
    while (rate * static_cast<long double>(time - now) > room) {
      now += std::clamp<std::int64_t>(static_cast<std::int64_t>(room / rate), 1, time - now);
      room = static_cast<long double>(slice_bytes);
      if (now >= kEndOfTime) return;
      slices.back().until_ns = now;
      slices.push_back({process, now});
    }
    room -= rate * static_cast<long double>(time - now);
    now = time;
    rate += change;
  }
}

// No work that starts at `until_ns` or later was launched before the result.
std::int64_t EarliestLaunchOfLaterWork(const ProcessExtents& extents, std::int64_t until_ns) {
  // Blocks of extents have no rows of their own, and only lead the search.
  std::uint64_t least_id = UINT64_MAX;
  for (const Kind kind : kGpuKinds) {
    std::ignore = extents.Of(kind).ChunksWhere([&](const Extent& work) {
      const bool lowers = work.last_ns >= until_ns && work.last_id != 0 && work.first_id < least_id;
      if (lowers && work.rows > 0) least_id = work.first_id;
      return lowers;
    });
  }
  std::int64_t earliest = until_ns;
  std::ignore = extents.Of(Kind::kCall).ChunksWhere([&](const Extent& calls) {
    const bool lowers = calls.last_id >= least_id && calls.first_ns < earliest;
    if (lowers && calls.rows > 0 && !calls.Has(Extent::kUnplaced)) earliest = calls.first_ns;
    return lowers;
  });
  return earliest;
}

Status NotInSlices(const std::string& what) {
  return {kNotInSlices, "This trace is too large to read whole, and slices cannot " + what + ".",
          "Choose a short time with --time, or raise GPUPROF_READ_LIMIT."};
}

Status CheckCriteria(const internal::Criteria& criteria) {
  if (!criteria.instances.empty()) {
    return {kNotInSlices,
            "This trace is too large to read whole, and only a whole read can count a range's "
            "instances for --skip and --count.",
            "Choose them with --time instead, or raise GPUPROF_READ_LIMIT."};
  }
  return criteria.memory ? NotInSlices("choose memory by its label") : Status();
}

Status CheckSurvey(const PlannedTrace& trace, const TraceSurvey& survey,
                   const internal::Criteria& criteria) {
  if (survey.has_body_work)
    return NotInSlices("match the work in its graphs' conditional nodes with their launches");
  const auto lists_default = [](const ProcessPlan& plan) {
    const std::vector<StreamInfo>& streams = plan.process->info.streams;
    return std::any_of(streams.begin(), streams.end(), [](const StreamInfo& stream) {
      return stream.is_default || stream.cuda_id;
    });
  };
  if (criteria.stream == 0 &&
      !std::all_of(trace.processes.begin(), trace.processes.end(), lists_default))
    return NotInSlices("infer which of its streams is the default");
  return {};
}

class SliceWalk {
 public:
  SliceWalk(const PlannedTrace& trace, const TraceSurvey& survey, const SliceBudget& budget,
            const internal::Criteria& criteria, const std::vector<SliceVisitor>& visitors)
      : trace_(trace),
        survey_(survey),
        budget_(budget),
        criteria_(criteria),
        visitors_(visitors),
        slices_(Plan()),
        outline_(trace.processes, criteria),
        relay_(slices_.size(), kOwnStages + visitors.size() + 1) {}

  // Calls progress(done, total) for the slices.
  std::shared_ptr<const Model> Run(Progress progress) && {
    const std::size_t last_stage = kOwnStages + visitors_.size();
    relay_.Run(budget_.threads, [&](std::size_t task) {
      Visit(slices_[task], task, true);
      relay_.Enter(last_stage, task);
      progress(task + 1, slices_.size());
      relay_.Leave(last_stage);
    });
    std::shared_ptr<Model> outline = std::move(outline_).Finish(trace_.index->model, survey_);
    outline->origin_ns = trace_.origin_ns;
    outline->resolver = trace_.resolver;
    return outline;
  }

 private:
  static constexpr std::size_t kOwnStages = 2;

  [[nodiscard]] std::vector<PlannedSlice> Plan() const {
    // Under a tiny limit, each chunk would be decoded for very many slices. The working room that
    // comes on top of any limit holds these larger ones.
    constexpr std::uint64_t kManySlices = 256;
    const std::uint64_t least_bytes =
        std::min(BytesOfRecords(trace_) / kManySlices, kLeastRoomOfThread / 4);
    std::vector<PlannedSlice> slices;
    for (std::size_t i = 0; i < trace_.processes.size(); ++i)
      PlanSlices(trace_.processes[i], i, std::max(budget_.slice_bytes, least_bytes), slices);
    return slices;
  }

  [[nodiscard]] std::shared_ptr<Model> Build(const PlannedSlice& slice, std::uint64_t room) const {
    const ProcessPlan& plan = trace_.processes[slice.process];
    const bool last = slice.until_ns == kEndOfTime;
    Part part;
    part.role = Part::Role::kSlice;
    part.from_ns = slice.from_ns;
    part.until_ns = last ? INT64_MAX : slice.until_ns;
    part.process = slice.process;
    part.processes = trace_.processes.size();
    part.streams = survey_.streams;
    if (last) {
      part.settled_ns = INT64_MAX;
    } else if (!survey_.has_tokens) {
      // A token may name a range that ended long ago.
      part.settled_ns = EarliestLaunchOfLaterWork(*plan.extents, slice.until_ns);
    }
    return BuildPart(trace_, {&plan}, {slice.from_ns, slice.until_ns}, part, room,
                     [&](Model& model) { survey_.NameShapes(model); });
  }

  // Null if it is too large.
  [[nodiscard]] std::shared_ptr<Model> TryBuild(const PlannedSlice& slice,
                                                std::uint64_t room) const {
    try {
      return Build(slice, room);
    } catch (const PartTooLarge&) {
      return nullptr;
    }
  }

  void Visit(const PlannedSlice& slice, std::size_t task, bool ends_task) {
    std::shared_ptr<Model> model = TryBuild(slice, budget_.thread_bytes);
    if (!model) {
      // Halving helps unless what every slice here must hold is itself most of the room.
      const PlannedSlice instant{slice.process, slice.from_ns, slice.from_ns + 1};
      if (slice.until_ns > instant.until_ns && TryBuild(instant, budget_.thread_bytes / 2)) {
        const std::int64_t middle = slice.from_ns + (slice.until_ns - slice.from_ns) / 2;
        Visit({slice.process, slice.from_ns, middle}, task, false);
        return Visit({slice.process, middle, slice.until_ns}, task, ends_task);
      }
      model = Build(slice, budget_.all_bytes / budget_.threads);
    }
    // Where ids wrap, a graph's work whose call is missing loses its id, which no survey shows.
    if (HasLinkedBodies(model->processes.front())) {
      const Status refusal = NotInSlices("find the launches of graph work whose calls are missing");
      throw StatusError({StatusCode::kFailedPrecondition, refusal.cause(), refusal.remedy()});
    }
    const Result<Selection> selection = Selection::Make(model, criteria_);
    if (!selection.ok()) throw StatusError(selection.status());
    std::size_t stage = 0;
    const auto pass = [&](auto work) {
      relay_.Enter(stage, task);
      work();
      if (ends_task) relay_.Leave(stage);
      ++stage;
    };
    pass([&] { outline_.CountBooks(*model); });
    pass([&] { outline_.NoteTheRest(*model, *selection); });
    for (const SliceVisitor& visitor : visitors_) {
      pass([&] {
        if (Status visited = visitor(*selection); !visited.ok()) throw StatusError(visited);
      });
    }
  }

  const PlannedTrace& trace_;
  const TraceSurvey& survey_;
  const SliceBudget& budget_;
  const internal::Criteria& criteria_;
  const std::vector<SliceVisitor>& visitors_;
  const std::vector<PlannedSlice> slices_;
  OutlineBuilder outline_;
  Relay relay_;
};

std::shared_ptr<const Model> WalkOrThrow(const UnreadTrace& unread, std::uint64_t limit,
                                         const internal::Criteria& criteria,
                                         const std::vector<SliceVisitor>& visitors) {
  const auto between = [&](std::uint64_t from, std::uint64_t to) {
    return [&unread, from, to](std::uint64_t done, std::uint64_t total) {
      if (unread.hooks.progress) unread.hooks.progress(from + (to - from) * done / total, kWalked);
    };
  };
  UnreadTrace indexed = unread;
  indexed.hooks.progress = between(0, kIndexed);
  const SliceBudget budget(limit);
  PlannedTrace trace;
  TraceSurvey survey;
  // The survey checks every head, so no visitor sees a slice that would have to be read again.
  WithPlan(indexed, limit, true, [&](PlannedTrace& planned) {
    survey = SurveyChunks(*planned.index, budget.threads, [&](std::size_t done) {
      between(kIndexed, kSurveyed)(done, planned.index->chunks.size());
    });
    trace = std::move(planned);
  });
  if (Status fit = CheckSurvey(trace, survey, criteria); !fit.ok()) throw StatusError(fit);
  return SliceWalk(trace, survey, budget, criteria, visitors).Run(between(kSurveyed, kWalked));
}

}  // namespace

Result<Selection> WalkSlices(const UnreadTrace& unread, const Filter& filter,
                             const std::vector<SliceVisitor>& visitors) {
  const internal::Criteria& criteria = internal::Access::Data(filter);
  const Result<std::uint64_t> limit = ReadLimit();
  if (!limit.ok()) return limit.status();
  if (Status fit = CheckCriteria(criteria); !fit.ok()) return fit;
  return Guarded([&]() -> Result<Selection> {
    try {
      return Selection::Make(WalkOrThrow(unread, *limit, criteria, visitors), criteria);
    } catch (const PartTooLarge&) {
      return OverReadLimit("Even one slice of this trace", *limit, "Use fewer cores with taskset");
    } catch (const FalseChunkHead&) {
      return Status(StatusCode::kBadTrace, "The trace changed while it was being read.",
                    "Read it again once it is finished.");
    }
  });
}

}  // namespace gpuprof::impl
