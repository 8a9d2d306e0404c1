#include "lib/analyze/parts.h"

#include <algorithm>
#include <utility>

#include "lib/analyze/assemble.h"
#include "lib/analyze/failed_calls.h"
#include "lib/analyze/outline.h"
#include "lib/analyze/read_limit.h"
#include "lib/symbolize/symbolizer.h"

namespace gpuprof::impl {
namespace {

// As a whole read finds it. A flight recorder's begin moves, so its first records are read.
std::int64_t OriginOf(const ChunkIndex& index, const ProcessPlan& plan, std::uint64_t room) {
  const std::vector<WindowInfo>& windows = plan.process->windows;
  const auto moves = [](const WindowInfo& window) { return window.retained_from_ns > 0; };
  Model first;
  if (std::any_of(windows.begin(), windows.end(), moves)) {
    ShapeTable shapes(first);
    const std::int64_t begin = windows.front().begin_ns;
    Process& process = LoadPart(index, plan, {begin, begin}, first, shapes, room);
    SortRecords(first, process, plan.ids_repeat);
    WidenFlightRecorders(process);
  }
  for (const WindowInfo& window : first.processes.empty() ? windows : first.processes[0].windows) {
    if (window.begin_ns > 0) return window.begin_ns;
  }
  std::int64_t origin = kEndOfTime;
  for (const Kind kind : {Kind::kKernel, Kind::kCopy, Kind::kMemset, Kind::kCall}) {
    for (const Extent& extent : plan.extents->Of(kind).all()) {
      if (!extent.Has(Extent::kUnplaced)) origin = std::min(origin, extent.first_ns);
    }
  }
  return origin;
}

PlannedTrace PlanTrace(const UnreadTrace& unread, std::uint64_t limit, bool thorough,
                       bool trusts_heads) {
  const std::uint64_t room = limit + kWorkingRoomBytes / 2;
  PlannedTrace trace;
  trace.index =
      IndexChunks(Storage::Of(unread.trace)->segments(), trusts_heads, room, unread.hooks);
  trace.processes = PlanProcesses(*trace.index, thorough);
  trace.origin_ns = kEndOfTime;
  for (const ProcessPlan& plan : trace.processes)
    trace.origin_ns = std::min(trace.origin_ns, OriginOf(*trace.index, plan, room));
  if (trace.origin_ns == kEndOfTime) trace.origin_ns = 0;
  trace.resolver = unread.hooks.resolver ? unread.hooks.resolver : SharedResolver();
  return trace;
}

// The memory of the records that surely overlap the time.
std::uint64_t LeastBytesOf(const PlannedTrace& trace, const PartRequest& request) {
  std::uint64_t bytes = 0;
  for (const ProcessPlan& plan : trace.processes) {
    for (const KindRow& row : kKindTable) {
      for (const Extent& extent : plan.extents->Of(row.kind).all()) {
        const bool inside = request.from_ns <= extent.first_ns && extent.last_ns <= request.to_ns;
        if (inside && !extent.Has(Extent::kOpen)) bytes += extent.rows * BytesOfRecord(row.kind);
      }
    }
  }
  return bytes;
}

void DoubtBodies(Process& process) {
  WindowInfo& window = process.windows.front();
  window.Add({(kGpuWork | Bit(Source::kAttribution)) & window.sources, CoverageState::kPartial,
              "Work in a graph's conditional nodes was matched only with the launches around this "
              "time, so some may be left out or in other ranges.",
              "Raise GPUPROF_READ_LIMIT to read the whole trace.", 0, Gap::Effect::kUnsure});
}

std::shared_ptr<const Model> BuildExcerpt(const PlannedTrace& trace, const PartRequest& request,
                                          std::uint64_t room) {
  Part part;
  part.role = Part::Role::kExcerpt;
  std::vector<const ProcessPlan*> plans;
  for (const ProcessPlan& plan : trace.processes) {
    plans.push_back(&plan);
    for (const StreamInfo& stream : plan.process->info.streams) part.streams.insert(stream.id);
  }
  std::shared_ptr<Model> model = BuildPart(trace, plans, request, part, room, NameShapes);
  for (std::size_t i = 0; i < plans.size(); ++i) {
    Process& process = model->processes[i];
    // Of the events that began earlier, only the long ones are here, without what came between.
    model->part.from_ns = request.from_ns;
    MigrationTrail migrations;
    if (!process.um.empty()) migrations.Follow(*model, process);
    migrations.Report(process);
    model->part.from_ns = part.from_ns;
    Reconcile(*model, process, HasGpuWork(*plans[i]->process));
    RemarkOnFailedCalls(*model, process);
    DoubtAllocations(*plans[i], process);
    RestoreSettledGaps(SettledGaps(*plans[i]->process), process);
    if (HasLinkedBodies(process)) DoubtBodies(process);
  }
  model->gaps = trace.index->model.gaps;
  model->whole_job = trace.index->model.whole_job;
  CheckRanks(*model);
  model->gaps.push_back({kAllSources, CoverageState::kComplete,
                         "Of this large trace, only the records around the chosen time were read, "
                         "and only those were checked for losses."});
  return model;
}

}  // namespace

void WithPlan(const UnreadTrace& unread, std::uint64_t limit, bool thorough,
              absl::FunctionRef<void(PlannedTrace&)> use) {
  try {
    PlannedTrace trace = PlanTrace(unread, limit, thorough, true);
    use(trace);
  } catch (const FalseChunkHead&) {
    PlannedTrace trace = PlanTrace(unread, limit, true, false);
    use(trace);
  }
}

std::shared_ptr<Model> BuildPart(const PlannedTrace& trace,
                                 const std::vector<const ProcessPlan*>& processes,
                                 const PartRequest& request, const Part& part, std::uint64_t room,
                                 absl::FunctionRef<void(Model&)> name_shapes) {
  constexpr std::int64_t kFirstLookAheadNs = 1000000;
  constexpr std::int64_t kLookAheadFactor = 8;
  std::shared_ptr<Model> model;
  // What shows that a prefetch had ended may come much later, so a doubt is reason to look further.
  // If memory ends first, the doubt stands.
  for (std::int64_t ahead_ns = 0;;) {
    PartRequest wider = request;
    wider.to_ns = std::min(kEndOfTime, request.to_ns + ahead_ns);
    auto next = std::make_shared<Model>();
    next->part = part;
    next->origin_ns = trace.origin_ns;
    next->resolver = trace.resolver;
    ShapeTable shapes(*next);
    std::uint64_t left = model ? room / 2 : room;
    try {
      for (const ProcessPlan* plan : processes)
        LoadPart(*trace.index, *plan, wider, *next, shapes, left);
    } catch (const PartTooLarge&) {
      if (!model) throw;
      return model;
    }
    model = std::move(next);
    name_shapes(*model);
    std::int64_t doubt_until = 0;
    for (std::size_t i = 0; i < processes.size(); ++i) {
      Process& process = model->processes[i];
      if (processes[i]->ids_repeat) SortRecords(*model, process, true);
      doubt_until =
          std::max(doubt_until, ArrangeProcess(*model, process, request.from_ns, request.to_ns));
    }
    if (doubt_until <= wider.to_ns) return model;
    ahead_ns = ahead_ns > kEndOfTime / kLookAheadFactor
                   ? kEndOfTime
                   : std::max(kFirstLookAheadNs, ahead_ns * kLookAheadFactor);
  }
}

std::shared_ptr<const Model> ReadExcerpt(const UnreadTrace& unread, std::uint64_t limit,
                                         const internal::Criteria& criteria, bool all_memory) {
  std::shared_ptr<const Model> excerpt;
  try {
    WithPlan(unread, limit, false, [&](const PlannedTrace& trace) {
      const auto on_clock = [&](std::int64_t since_start) {
        const std::int64_t offset = std::clamp(since_start, -kEndOfTime, kEndOfTime);
        return std::clamp<std::int64_t>(trace.origin_ns + offset, 0, kEndOfTime);
      };
      PartRequest request{on_clock(criteria.from_ns.value_or(-kEndOfTime)),
                          on_clock(criteria.to_ns.value_or(kEndOfTime)), true,
                          all_memory || criteria.memory};
      request.to_ns = std::max(request.from_ns, request.to_ns);
      // A third is left for the indexes and the tables.
      const std::uint64_t room = (limit + kWorkingRoomBytes / 2) / 3 * 2;
      if (LeastBytesOf(trace, request) <= room) excerpt = BuildExcerpt(trace, request, room);
    });
  } catch (const PartTooLarge&) {
    return nullptr;
  }
  return excerpt;
}

}  // namespace gpuprof::impl
