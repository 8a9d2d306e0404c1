// Every kernel and memory operation. The rows are made as they are asked for, by merging the
// model's sorted records.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <queue>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/shape_names.h"
#include "lib/report/catalog.h"
#include "lib/report/kernel_labels.h"

namespace gpuprof::impl {
namespace {

Cell UnlessZero(std::uint32_t id) { return If(id != 0, id); }

// From GrdX to DstMemKd.
void AddShapeCells(Kind kind, const Shape& s, std::int64_t bytes, const Event& event, Cells& row) {
  constexpr std::size_t kOfKernels = 9, kOfMemory = 4;
  if (kind == Kind::kKernel) {
    row.insert(row.end(), {s.grid_x, s.grid_y, s.grid_z, s.block_x, s.block_y, s.block_z,
                           s.registers, s.static_shared_bytes, s.dynamic_shared_bytes});
    return row.resize(row.size() + kOfMemory);
  }
  row.resize(row.size() + kOfKernels);
  if (kind != Kind::kUm && !s.size()) return row.resize(row.size() + kOfMemory);
  // nsys shows a memset's memory as its source.
  const bool memset = kind == Kind::kMemset;
  row.insert(row.end(), {bytes, Throughput(bytes, event.duration()),
                         MemoryKindLabel(memset ? s.target_memory : s.source_memory),
                         If(!memset, MemoryKindLabel(s.target_memory))});
}

// One process's records of one kind, and which of them have a row.
struct TracedRecords {
  const Process* process;
  Kind kind;
  std::vector<bool> listed;

  [[nodiscard]] const Event& At(std::size_t index) const {
    return kind == Kind::kUm ? process->um[index] : process->Of(kind)[index];
  }
};

template <class E>
TracedRecords RecordsToTrace(const Selection& selection, const Process& process, Kind kind) {
  const Array<E>& all = process.Of<E>(kind);
  TracedRecords records{&process, kind, std::vector<bool>(all.size())};
  selection.ForEach<E>(process, kind, [&](const E& event) {
    records.listed[all.IndexOf(event)] =
        kind != Kind::kUm || IsMigration(selection.model().ShapeOf(event).type);
  });
  return records;
}

// Goes through those that have a row, by their starts.
class TraceCursor {
 public:
  TraceCursor(const ReportBuilder& report, const TracedRecords& records)
      : model_(report.model), records_(records), labels_(report, *records.process) {
    SkipUnlisted();
  }

  [[nodiscard]] bool done() const { return index_ == records_.listed.size(); }
  [[nodiscard]] std::int64_t start() const { return records_.At(index_).start; }

  Cells TakeRow(std::size_t columns) {
    const Kind kind = records_.kind;
    const Event& event = records_.At(index_);
    const Shape& s = model_.ShapeOf(event);
    const DeviceInfo* device = records_.process->Device(s.device);
    const std::int64_t bytes =
        kind == Kind::kUm ? records_.process->um[index_].amount() : model_.BytesOf(event);
    Cells row;
    row.reserve(columns);
    row.insert(row.end(), {If(event.start != 0, event.start - model_.origin_ns),
                           If(event.timed(), event.duration()), event.correlation});
    AddShapeCells(kind, s, bytes, event, row);
    row.emplace_back(absl::StrCat(device != nullptr ? device->name : "GPU", " (", s.device, ")"));
    row.insert(row.end(),
               {UnlessZero(s.context), UnlessZero(s.green_context), UnlessZero(s.stream)});
    row.emplace_back(kind == Kind::kKernel ? labels_(event) : OperationName(kind, s));
    ++index_;
    SkipUnlisted();
    return row;
  }

 private:
  void SkipUnlisted() {
    while (!done() && !records_.listed[index_]) ++index_;
  }

  const Model& model_;
  const TracedRecords& records_;
  KernelLabels labels_;
  std::size_t index_ = 0;
};

void VisitTraceRows(const ReportBuilder& report, const std::vector<TracedRecords>& all,
                    RowVisitor visit) {
  constexpr std::size_t kColumns = 21;
  const auto later = [](const TraceCursor* a, const TraceCursor* b) {
    return a->start() > b->start();
  };
  std::vector<TraceCursor> cursors;
  cursors.reserve(all.size());
  std::priority_queue<TraceCursor*, std::vector<TraceCursor*>, decltype(later)> next(later);
  for (const TracedRecords& records : all) {
    if (!cursors.emplace_back(report, records).done()) next.push(&cursors.back());
  }
  // Rows with one start go by their other cells, so that the order of records does not show.
  TableRows tied;
  while (!next.empty()) {
    const std::int64_t start = next.top()->start();
    while (!next.empty() && next.top()->start() == start) {
      TraceCursor* cursor = next.top();
      next.pop();
      tied.push_back(cursor->TakeRow(kColumns));
      if (!cursor->done()) next.push(cursor);
    }
    std::sort(tied.begin(), tied.end());
    if (!std::all_of(tied.begin(), tied.end(), visit)) return;
    tied.clear();
  }
}

}  // namespace

void CudaGpuTrace(ReportBuilder& report) {
  report.AddKey("Start", Unit::kNanoseconds)
      .Add("Duration", Unit::kNanoseconds)
      .Add("CorrId", Unit::kId);
  for (const char* name : {"GrdX", "GrdY", "GrdZ", "BlkX", "BlkY", "BlkZ", "Reg/Trd"})
    report.Add(name, Unit::kCount);
  report.AddMegabytes("StcSMem").AddMegabytes("DymSMem").AddMegabytes("Bytes").Add(
      "Throughput", Unit::kBytesPerSecond);
  report.Add("SrcMemKd", Unit::kText).Add("DstMemKd", Unit::kText).Add("Device", Unit::kText);
  report.Add("Ctx", Unit::kId).Add("GreenCtx", Unit::kId).Add("Strm", Unit::kId).AddKey("Name");

  std::vector<TracedRecords> all;
  for (const Process& process : report.model.processes) {
    for (const Kind kind : kGpuKinds)
      all.push_back(RecordsToTrace<Event>(report.selection, process, kind));
    all.push_back(RecordsToTrace<MemoryEvent>(report.selection, process, Kind::kUm));
  }
  report.Stream(
      [&report, all = std::move(all)](RowVisitor visit) { VisitTraceRows(report, all, visit); });
}

}  // namespace gpuprof::impl
