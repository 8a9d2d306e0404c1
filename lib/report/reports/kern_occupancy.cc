#include <cmath>
#include <map>

#include "lib/analyze/occupancy.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {

namespace {

// Occupancy, Limited By and Blocks/SM.
Cells OccupancyCells(ReportBuilder& report, const Shape& kernel, const Process& process) {
  const std::optional<Occupancy> occupancy = OccupancyOf(kernel, process);
  if (!occupancy) {
    report.Note(WhyOccupancyIsUnknown(kernel, process));
    return Cells(3);
  }
  if (occupancy->upper_bound) report.Note(kComputedOccupancyNote);
  const double blocks = occupancy->blocks_per_sm;
  return {100 * occupancy->fraction, occupancy->limit,
          blocks == std::floor(blocks) ? Cell(static_cast<std::int64_t>(blocks)) : Cell(blocks)};
}

}  // namespace

void KernOccupancy(ReportBuilder& report) {
  const Model& model = report.model;
  report.Add("Total Time", Unit::kNanoseconds)
      .Add("Instances", Unit::kCount)
      .Add("Occupancy", Unit::kPercent)
      .Add("Limited By", Unit::kText)
      .Add("Blocks/SM", Unit::kCount);
  report.Add("Threads/Block", Unit::kCount)
      .Add("Reg/Trd", Unit::kCount)
      .Add("Shared", Unit::kBytes)
      .AddKey("Name");
  std::map<Cells, std::pair<std::int64_t, std::int64_t>> groups;  // time and count
  for (const Process& process : model.processes) {
    std::map<std::uint32_t, std::pair<std::int64_t, std::int64_t>*> by_shape;
    report.selection.ForEach(process, Kind::kKernel, [&](const Event& kernel) {
      auto*& group = by_shape[kernel.shape];
      if (group == nullptr) {
        const Shape& s = model.ShapeOf(kernel);
        Cells key = OccupancyCells(report, s, process);
        key.insert(key.end(), {s.block_x * s.block_y * s.block_z, s.registers,
                               std::int64_t{s.static_shared_bytes} + s.dynamic_shared_bytes,
                               report.KernelLabel(kernel)});
        group = &groups[key];
      }
      AddTo(group->first, kernel.duration());
      ++group->second;
    });
  }
  for (const auto& [key, group] : groups) report.Row({{group.first, group.second}, key});
  report.Sort({{"Total Time", true}});
}

}  // namespace gpuprof::impl
