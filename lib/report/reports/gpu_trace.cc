#include "absl/strings/str_cat.h"
#include "lib/analyze/shape_names.h"
#include "lib/report/catalog.h"
#include "lib/report/kernel_labels.h"

namespace gpuprof::impl {
namespace {

Cell UnlessZero(std::uint32_t id) { return If(id != 0, id); }

Cells ShapeCells(Kind kind, const Shape& s, std::int64_t bytes, const Event& event) {
  if (kind == Kind::kKernel) {
    return {s.grid_x,
            s.grid_y,
            s.grid_z,
            s.block_x,
            s.block_y,
            s.block_z,
            s.registers,
            s.static_shared_bytes,
            s.dynamic_shared_bytes,
            {},
            {},
            {},
            {}};
  }
  if (kind != Kind::kUm && !s.size()) return Cells(13);
  Cells cells(9);
  // nsys shows a memset's memory as its source.
  const bool memset = kind == Kind::kMemset;
  cells.insert(cells.end(), {bytes, Throughput(bytes, event.duration()),
                             MemoryKindLabel(memset ? s.target_memory : s.source_memory),
                             If(!memset, MemoryKindLabel(s.target_memory))});
  return cells;
}

}  // namespace

void CudaGpuTrace(ReportBuilder& report) {
  const Model& model = report.model;
  report.AddKey("Start", Unit::kNanoseconds)
      .Add("Duration", Unit::kNanoseconds)
      .Add("CorrId", Unit::kId);
  for (const char* name : {"GrdX", "GrdY", "GrdZ", "BlkX", "BlkY", "BlkZ", "Reg/Trd"})
    report.Add(name, Unit::kCount);
  report.AddMegabytes("StcSMem").AddMegabytes("DymSMem").AddMegabytes("Bytes").Add(
      "Throughput", Unit::kBytesPerSecond);
  report.Add("SrcMemKd", Unit::kText).Add("DstMemKd", Unit::kText).Add("Device", Unit::kText);
  report.Add("Ctx", Unit::kId).Add("GreenCtx", Unit::kId).Add("Strm", Unit::kId).AddKey("Name");

  for (const Process& process : model.processes) {
    KernelLabels label(report, process);
    // With a row limit, a long trace need not become cells only to be cut.
    std::int64_t room = 0;
    const auto add = [&](Kind kind, const Event& event, std::int64_t bytes) {
      if (room-- < 0) return;
      const Shape& s = model.ShapeOf(event);
      const DeviceInfo* device = process.Device(s.device);
      report.Row({{If(event.start != 0, event.start - model.origin_ns),
                   If(event.timed(), event.duration()), event.correlation},
                  ShapeCells(kind, s, bytes, event),
                  {absl::StrCat(device != nullptr ? device->name : "GPU", " (", s.device, ")"),
                   UnlessZero(s.context), UnlessZero(s.green_context), UnlessZero(s.stream),
                   kind == Kind::kKernel ? label(event) : OperationName(kind, s)}});
    };
    const std::int64_t limit = report.args.rows < 0 ? INT64_MAX : report.args.rows;
    room = limit;
    report.selection.ForEachWork(
        process, [&](Kind kind, const Event& work) { add(kind, work, model.BytesOf(work)); });
    room = limit;
    report.selection.ForEach<MemoryEvent>(process, Kind::kUm, [&](const MemoryEvent& event) {
      if (IsMigration(model.ShapeOf(event).type)) add(Kind::kUm, event, event.amount());
    });
  }
  report.Sort({{"Start", false}});
}

}  // namespace gpuprof::impl
