#include "lib/report/timeline/metric_lanes.h"

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assessment.h"
#include "lib/analyze/device_samples.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// What falls in one column of the drawing.
struct MetricColumn {
  double sampled_ns = 0;
  SampledAmounts amounts;
  bool foreign = false;

  [[nodiscard]] double pcie_rate() const {
    return (amounts[Sampled::kPcieRead] + amounts[Sampled::kPcieWrite]) / sampled_ns;
  }
};

std::vector<MetricColumn> MetricColumns(const DeviceSamples& device, const Canvas& canvas) {
  std::vector<MetricColumn> columns(canvas.columns());
  for (const MetricSample& sample : device.samples) {
    if (sample.incomplete) continue;
    canvas.Spread(*sample.row, [&](std::size_t index, double ns) {
      MetricColumn& column = columns[index];
      column.sampled_ns += ns;
      column.foreign = column.foreign || sample.foreign;
      const double part = ns / static_cast<double>(sample.duration());
      for (const SampledRow& row : kSampledTable)
        column.amounts[row.metric] += part * sample.amounts[row.metric];
    });
  }
  return columns;
}

char TenthsSymbol(double share) {
  if (!std::isfinite(share)) return '?';
  if (share < 0.01) return ' ';
  return share < 0.1 ? '.' : static_cast<char>('0' + static_cast<int>(10 * std::min(share, 0.95)));
}

void DrawDeviceMetrics(std::uint32_t id, const DeviceSamples& device, Canvas& canvas) {
  const std::vector<MetricColumn> columns = MetricColumns(device, canvas);
  const auto lane = [&](const std::string& label, auto share_of) {
    std::string cells;
    for (const MetricColumn& column : columns) cells += TenthsSymbol(share_of(column));
    canvas.Row(label, cells);
  };
  const auto mean = [](Sampled metric) {
    return [metric](const MetricColumn& c) { return c.amounts[metric] / c.sampled_ns; };
  };
  lane(absl::StrCat("GPU ", id, " DRAM"), [&](const MetricColumn& c) {
    return c.amounts.dram_bytes() / (device.dram_bytes_per_ns * c.sampled_ns);
  });
  lane("  SMs", mean(Sampled::kSmActive));
  lane("  warps", mean(Sampled::kWarpsActive));
  lane("  tensor", mean(Sampled::kTensorActive));
  // A trace does not say how fast the link is. This is the most that 16 lanes of PCIe 5 carry.
  constexpr double kPcieBytesPerNs = 64;
  lane("  PCIe", [](const MetricColumn& c) { return c.pcie_rate() / kPcieBytesPerNs; });

  std::string foreign;
  for (const MetricColumn& column : columns) foreign += column.foreign ? '!' : ' ';
  if (Contains(foreign, "!")) canvas.Row("  untraced", foreign);
}

}  // namespace

void DrawMetricLanes(const Selection& selection, const Process& process, Canvas& canvas) {
  if (TellsOfMetrics(process) && process.Wide(Kind::kMetricSample).empty()) {
    const CoverageState state = StateOf(process, Bit(Source::kGpuMetrics));
    return canvas.Remark("GPU metrics", absl::StrCat(NameOf(state), ": see below"));
  }
  for (const auto& [id, device] : SamplesByDevice(selection.model(), process)) {
    if (selection.criteria().device.value_or(id) == id) DrawDeviceMetrics(id, device, canvas);
  }
}

void WriteMetricLegend(const Model& model, Canvas& canvas) {
  if (HasMetricSamples(model)) {
    canvas.Paragraph(
        "GPU metrics are in tenths of their peak, for PCIe of 64 GB/s: . under one, ? not sampled. "
        "! is work that the trace lacks, such as another process's.",
        "  ");
  }
  if (!TellsOfMetrics(model)) return;
  for (const std::string& note : Assess(model, Bit(Source::kGpuMetrics)).notes)
    canvas.Paragraph(note, "  ");
}

}  // namespace gpuprof::impl
