#include "lib/analyze/visit.h"

#include "lib/analyze/assessment.h"
#include "lib/analyze/declared_work.h"
#include "lib/analyze/provenance.h"
#include "lib/analyze/range_counters.h"
#include "lib/analyze/shape_names.h"
#include "lib/format/decimal.h"

namespace gpuprof {
namespace impl {
namespace {

// Makes one process's public records.
class Converter {
 public:
  Converter(const Model& model, const Process& process, RecordPlace& place)
      : model_(model), process_(process), attributor_(model, process), place_(place) {}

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
    const bool has_value = s.size() && process_.info.producer != kTorchProfiler;
    return {Work(Kind::kMemset, event), s.size(),
            has_value ? std::optional(s.result) : std::nullopt, MemoryKindOf(s.target_memory)};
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
    record.declared_bytes = Declared(event, kDeclaredBytes);
    record.declared_flops = Declared(event, kDeclaredFlops);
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
    place_ = {&process_, kNone, true};
    return record;
  }

 private:
  Record Base(Kind kind, const Event& event) {
    Record record{
        process_.info.host, process_.info.pid, process_.info.rank, {}, {}, event.correlation, {}};
    if (event.start != 0) record.start_ns = event.start - model_.origin_ns;
    if (event.timed()) record.duration_ns = event.duration();
    const auto& nodes = process_.range_index.nodes();
    const Attributor::Innermost innermost =
        nodes.empty() ? Attributor::Innermost{} : attributor_.InnermostOf(kind, event);
    place_ = {&process_, innermost.node, innermost.ambiguous};
    const std::uint32_t node = kind == Kind::kRange ? nodes[innermost.node].parent : innermost.node;
    if (node != kNone) record.range = model_.NameOf(process_.ranges[nodes[node].range]);
    return record;
  }
  std::optional<std::uint64_t> Declared(const RangeEvent& range, DeclaredType type) {
    if (!declared_) declared_.emplace(model_, process_);
    const std::optional<double> amount = declared_->Of(range, type);
    if (!amount) return std::nullopt;
    return *amount < 0x1p64 ? static_cast<std::uint64_t>(*amount) : UINT64_MAX;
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
  std::optional<DeclaredWork> declared_;
  RecordPlace& place_;
};

// Goes through a selection, one kind at a time.
class Tour {
 public:
  Tour(const Selection& selection, RecordVisitor& visitor, RecordPlace& place,
       std::optional<Kind> only)
      : selection_(selection),
        model_(selection.model()),
        visitor_(visitor),
        place_(place),
        only_(only) {}

  template <class E, class R>
  void Visit(Kind kind, R (Converter::*convert)(const E&), void (RecordVisitor::*visit)(const R&)) {
    if (!Wants(kind)) return;
    for (const Process& process : model_.processes) {
      Converter converter(model_, process, place_);
      selection_.ForEach<E>(
          process, kind, [&](const E& event) { (visitor_.*visit)((converter.*convert)(event)); });
    }
  }

  // Those that are shared or cannot be trusted are left out.
  void VisitCounters(const Process& process) {
    if (!Wants(Kind::kCounter)) return;
    const RangeCounters counters(model_, process);
    if (counters.empty()) return;
    Converter converter(model_, process, place_);
    selection_.ForEach<RangeEvent>(process, Kind::kRange, [&](const RangeEvent& range) {
      const CountedRange* counted = counters.Of(range);
      if (counted == nullptr) return;
      for (const auto& [metric, value] : counted->values)
        visitor_.OnCounter(converter.Counter(range, metric, value));
    });
  }

  // Samples have no times, so only a filter of kernels applies.
  void VisitStalls(const Process& process) {
    if (!Wants(Kind::kStall) || !Claims(process, Source::kHotLines)) return;
    const std::optional<std::string>& glob = selection_.criteria().kernel;
    Converter converter(model_, process, place_);
    for (const MemoryEvent& row : process.Wide(Kind::kStall)) {
      if (!model_.part.Owns(row)) continue;
      if (!glob || KernelName::Of(model_.NameOf(row)).Matches(*glob))
        visitor_.OnStall(converter.Stall(row));
    }
  }

 private:
  [[nodiscard]] bool Wants(Kind kind) const { return only_.value_or(kind) == kind; }

  const Selection& selection_;
  const Model& model_;
  RecordVisitor& visitor_;
  RecordPlace& place_;
  std::optional<Kind> only_;
};

}  // namespace

void VisitSelection(const Selection& selection, RecordVisitor& visitor, RecordPlace& place,
                    std::optional<Kind> only) {
  Tour tour(selection, visitor, place, only);
  tour.Visit(Kind::kKernel, &Converter::Kernel, &RecordVisitor::OnKernel);
  tour.Visit(Kind::kCopy, &Converter::Copy, &RecordVisitor::OnCopy);
  tour.Visit(Kind::kMemset, &Converter::Memset, &RecordVisitor::OnMemset);
  tour.Visit(Kind::kCall, &Converter::Call, &RecordVisitor::OnApiCall);
  tour.Visit(Kind::kSync, &Converter::Sync, &RecordVisitor::OnSync);
  tour.Visit(Kind::kAllocation, &Converter::Allocation, &RecordVisitor::OnAllocation);
  tour.Visit(Kind::kUm, &Converter::Um, &RecordVisitor::OnUnifiedMemory);
  tour.Visit(Kind::kRange, &Converter::Range, &RecordVisitor::OnRange);
  tour.Visit(Kind::kOsCall, &Converter::OsCall, &RecordVisitor::OnOsCall);
  tour.Visit(Kind::kMetricSample, &Converter::Sample, &RecordVisitor::OnMetricSample);
  for (const Process& process : selection.model().processes) tour.VisitCounters(process);
  for (const Process& process : selection.model().processes) tour.VisitStalls(process);
}

}  // namespace impl

Status Visit(const Trace& trace, RecordVisitor& visitor, const Filter& filter) {
  using namespace impl;  // NOLINT(google-build-using-namespace)
  const Result<Selection> selection = Selection::Make(trace, filter);
  if (!selection.ok()) return selection.status();
  const Assessment all = Assess(selection->model(), kAllSources);
  if (!all.known())
    return trace.status().ok() ? Status(StatusCode::kFailedPrecondition, all.notes.front())
                               : trace.status();
  RecordPlace place;
  VisitSelection(*selection, visitor, place);
  return {};
}

}  // namespace gpuprof
