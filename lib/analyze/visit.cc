#include <gpuprof/records.h>

#include "lib/analyze/assessment.h"
#include "lib/analyze/range_counters.h"
#include "lib/analyze/selection.h"
#include "lib/analyze/shape_names.h"
#include "lib/format/decimal.h"

namespace gpuprof {
namespace impl {
namespace {

// Makes one process's public records.
class Converter {
 public:
  Converter(const Model& model, const Process& process)
      : model_(model), process_(process), attributor_(model, process) {}

  KernelRecord Kernel(const Event& event) {
    const Shape& s = model_.ShapeOf(event);
    return {Work(Kind::kKernel, event),
            model_.KernelOf(event).full,
            model_.NameOf(event),
            {s.grid_x, s.grid_y, s.grid_z},
            {s.block_x, s.block_y, s.block_z},
            s.registers,
            s.static_shared_bytes,
            s.dynamic_shared_bytes};
  }
  CopyRecord Copy(const Event& event) {
    const Shape& s = model_.ShapeOf(event);
    return {Work(Kind::kCopy, event), s.size(), DirectionOf(Kind::kCopy, s),
            MemoryKindOf(s.source_memory), MemoryKindOf(s.target_memory)};
  }
  MemsetRecord Memset(const Event& event) {
    const Shape& s = model_.ShapeOf(event);
    return {Work(Kind::kMemset, event), s.size(), s.size() ? std::optional(s.result) : std::nullopt,
            MemoryKindOf(s.target_memory)};
  }
  ApiCallRecord Call(const Event& event) {
    return {Base(Kind::kCall, event), model_.NameOf(event), model_.ShapeOf(event).thread,
            model_.ShapeOf(event).result};
  }
  OsCallRecord OsCall(const Event& event) {
    return {Base(Kind::kOsCall, event), model_.NameOf(event), model_.ShapeOf(event).thread};
  }
  SyncRecord Sync(const Event& event) {
    const Shape& s = model_.ShapeOf(event);
    return {Base(Kind::kSync, event), SyncTypeKey(s.type),
            s.stream == 0 ? std::nullopt : std::optional(s.stream)};
  }
  AllocationRecord Allocation(const MemoryEvent& event) {
    const Shape& s = model_.ShapeOf(event);
    return {Base(Kind::kAllocation, event),
            s.type != kAllocate,
            event.address,
            event.value,
            MemoryKindOf(s.target_memory),
            s.device,
            Label(process_.memory.RegionOf(process_.allocations.IndexOf(event)))};
  }
  UnifiedMemoryRecord Um(const MemoryEvent& event) {
    const Shape& s = model_.ShapeOf(event);
    UnifiedMemoryRecord record{
        Base(Kind::kUm, event),
        UmTypeKey(s.type),
        UmCauseKey(s),
        event.address,
        {},
        {},
        {},
        Label(process_.memory.SharesOf(process_.um.IndexOf(event))[0].region)};
    if (s.type == kUmCpuFault) {
      record.faults = 1;
      record.instruction = event.value;
    } else if (s.type == kUmGpuFault) {
      record.faults = event.value;
    } else if (s.type != kUmThrottling) {
      record.bytes = event.value;
    }
    return record;
  }
  RangeRecord Range(const RangeEvent& event) {
    const Shape& s = model_.ShapeOf(event);
    RangeRecord record{
        Base(Kind::kRange, event), model_.NameOf(event),       model_.names[s.domain], s.thread, {},
        s.type == kMark,           (s.flags & kRangeOpen) != 0};
    if ((s.flags & kRangeNumbered) != 0) record.number = event.number;
    return record;
  }
  MetricSampleRecord Sample(const MemoryEvent& event) {
    const Shape& s = model_.ShapeOf(event);
    return {Base(Kind::kMetricSample, event), s.device, model_.NameOf(event),
            DecodeDecimal(s, event.value)};
  }
  CounterRecord Counter(const RangeEvent& range, std::string_view metric, double value) {
    CounterRecord record{Base(Kind::kRange, range), metric, value};
    record.range = model_.NameOf(range);
    return record;
  }
  StallRecord Stall(const MemoryEvent& event) {
    const Shape& s = model_.ShapeOf(event);
    StallRecord record{Base(Kind::kStall, event),  model_.NameOf(event),
                       model_.names[s.domain],     event.address,
                       model_.names[s.short_name], event.value};
    record.range = {};  // its time is when it was gathered
    return record;
  }

 private:
  Record Base(Kind kind, const Event& event) {
    Record record{
        process_.info.host, process_.info.pid, process_.info.rank, {}, {}, event.correlation, {}};
    if (event.start != 0) record.start_ns = event.start - model_.origin_ns;
    if (event.timed()) record.duration_ns = event.duration();
    const auto& nodes = process_.range_index.nodes();
    std::uint32_t node = nodes.empty() ? kNone : attributor_.InnermostOf(kind, event).node;
    if (kind == Kind::kRange) node = nodes[node].parent;
    if (node != kNone) record.range = model_.NameOf(process_.ranges[nodes[node].range]);
    return record;
  }
  GpuRecord Work(Kind kind, const Event& event) {
    const Shape& s = model_.ShapeOf(event);
    return {Base(kind, event), s.device, s.stream, s.graph_node};
  }
  [[nodiscard]] std::string_view Label(std::uint32_t region) const {
    return model_.names[process_.memory.regions()[region].label];
  }

  const Model& model_;
  const Process& process_;
  Attributor attributor_;
};

template <class E, class R>
void VisitKind(const Selection& selection, Kind kind, R (Converter::*convert)(const E&),
               RecordVisitor& visitor, void (RecordVisitor::*visit)(const R&)) {
  for (const Process& process : selection.model().processes) {
    Converter converter(selection.model(), process);
    selection.ForEach<E>(process, kind,
                         [&](const E& event) { (visitor.*visit)((converter.*convert)(event)); });
  }
}

// Those that are shared or cannot be trusted are left out.
void VisitCounters(const Selection& selection, const Process& process, RecordVisitor& visitor) {
  const RangeCounters counters(selection.model(), process);
  if (counters.empty()) return;
  Converter converter(selection.model(), process);
  selection.ForEach<RangeEvent>(process, Kind::kRange, [&](const RangeEvent& range) {
    const CountedRange* counted = counters.Of(range);
    if (counted == nullptr) return;
    for (const auto& [metric, value] : counted->values)
      visitor.OnCounter(converter.Counter(range, metric, value));
  });
}

// Samples have no times, so only a filter of kernels applies.
void VisitStalls(const Selection& selection, const Process& process, RecordVisitor& visitor) {
  if (!Claims(process, Source::kHotLines)) return;
  const std::optional<std::string>& glob = selection.criteria().kernel;
  Converter converter(selection.model(), process);
  for (const MemoryEvent& row : process.Wide(Kind::kStall)) {
    if (!glob || KernelName::Of(selection.model().NameOf(row)).Matches(*glob))
      visitor.OnStall(converter.Stall(row));
  }
}

}  // namespace
}  // namespace impl

Status Visit(const Trace& trace, RecordVisitor& visitor, const Filter& filter) {
  using namespace impl;  // NOLINT(google-build-using-namespace)
  const Result<Selection> selection = Selection::Make(trace, filter);
  if (!selection.ok()) return selection.status();
  const Assessment all = Assess(selection->model(), kAllSources);
  if (!all.known())
    return trace.status().ok() ? Status(StatusCode::kFailedPrecondition, all.notes.front())
                               : trace.status();
  VisitKind(*selection, Kind::kKernel, &Converter::Kernel, visitor, &RecordVisitor::OnKernel);
  VisitKind(*selection, Kind::kCopy, &Converter::Copy, visitor, &RecordVisitor::OnCopy);
  VisitKind(*selection, Kind::kMemset, &Converter::Memset, visitor, &RecordVisitor::OnMemset);
  VisitKind(*selection, Kind::kCall, &Converter::Call, visitor, &RecordVisitor::OnApiCall);
  VisitKind(*selection, Kind::kSync, &Converter::Sync, visitor, &RecordVisitor::OnSync);
  VisitKind(*selection, Kind::kAllocation, &Converter::Allocation, visitor,
            &RecordVisitor::OnAllocation);
  VisitKind(*selection, Kind::kUm, &Converter::Um, visitor, &RecordVisitor::OnUnifiedMemory);
  VisitKind(*selection, Kind::kRange, &Converter::Range, visitor, &RecordVisitor::OnRange);
  VisitKind(*selection, Kind::kOsCall, &Converter::OsCall, visitor, &RecordVisitor::OnOsCall);
  VisitKind(*selection, Kind::kMetricSample, &Converter::Sample, visitor,
            &RecordVisitor::OnMetricSample);
  for (const Process& process : selection->model().processes)
    VisitCounters(*selection, process, visitor);
  for (const Process& process : selection->model().processes)
    VisitStalls(*selection, process, visitor);
  return {};
}

}  // namespace gpuprof
