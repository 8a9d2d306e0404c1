#include "lib/report/findings/metric_evidence.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <map>

#include "absl/strings/str_format.h"
#include "lib/analyze/sampled_verdict.h"

namespace gpuprof::impl {
namespace {

using DevicesSamples = std::map<std::uint32_t, DeviceSamples>;

std::string EvidenceOfKernel(const Search& search, const DevicesSamples& devices,
                             const std::string& name) {
  SampleTally tally;
  search.selection.ForEach(search.process, Kind::kKernel, [&](const Event& kernel) {
    if (!search.IsSetUp(kernel) && search.model.KernelOf(kernel).full == name)
      tally.Add(search.model, search.process, devices, Kind::kKernel, kernel);
  });
  const SampledRates rates = JudgeSamples(tally.Finish()).rates;
  if (!rates.sm_active || !rates.dram_share) return "";
  return absl::StrFormat(" By the GPU metrics, it kept the SMs %.0f%% active and DRAM at %.0f%%.",
                         100 * *rates.sm_active, 100 * *rates.dram_share);
}

// The samples from the first of the selected work after set-up to the last.
struct SteadySamples {
  SampledAmounts amounts;
  double time_ns = 0, foreign_ns = 0, peak_dram_bytes = 0;
};

SteadySamples SteadySamplesOf(const Search& search, const DevicesSamples& devices) {
  std::map<std::uint32_t, Event> spans;  // by device
  search.selection.ForEachWork(search.process, [&](Kind /*kind*/, const Event& work) {
    if (!work.timed() || search.IsSetUp(work)) return;
    Event& span = spans.try_emplace(search.model.ShapeOf(work).device, work).first->second;
    span.end = std::max(span.end, work.end);
  });
  SteadySamples steady;
  for (const auto& [id, span] : spans) {
    const DeviceSamples& device = devices.at(id);
    const DeviceSamples::Span touched = device.Touching(span);
    for (std::size_t i = touched.begin; i < touched.end; ++i) {
      const MetricSample& sample = device.samples[i];
      if (sample.incomplete || sample.start < span.start || sample.end > span.end) continue;
      const auto time_ns = static_cast<double>(sample.duration());
      if (sample.foreign) {
        steady.foreign_ns += time_ns;
        continue;
      }
      steady.amounts += sample.amounts;
      steady.time_ns += time_ns;
      steady.peak_dram_bytes += device.dram_bytes_per_ns * time_ns;
    }
  }
  return steady;
}

}  // namespace

std::string MetricEvidence(std::string_view kind, const Search& search, const Suspect& suspect) {
  const bool of_idle_gpu =
      kind == "launch_bound" || kind == "sync_in_loop" || kind == "allocation_in_loop";
  const bool of_copies =
      kind == "serial_copies" || kind == "pageable_copy" || kind == "pageable_async_copy";
  if (!of_idle_gpu && !of_copies && kind != "small_grid") return "";
  const DevicesSamples devices = SamplesByDevice(search.model, search.process);
  if (devices.empty()) return "";
  if (kind == "small_grid") return EvidenceOfKernel(search, devices, suspect.subject);

  const SteadySamples steady = SteadySamplesOf(search, devices);
  if (steady.foreign_ns > steady.time_ns / 10) {
    return absl::StrFormat(
        " By the GPU metrics, untraced work, such as another process's, ran in %.0f%% of the "
        "samples.",
        100 * steady.foreign_ns / (steady.foreign_ns + steady.time_ns));
  }
  const SampledAmounts& amounts = steady.amounts;
  const double sm_percent = 100 * amounts[Sampled::kSmActive] / steady.time_ns;
  const double other =
      of_copies ? (amounts[Sampled::kPcieRead] + amounts[Sampled::kPcieWrite]) / steady.time_ns
                : 100 * amounts.dram_bytes() / steady.peak_dram_bytes;
  if (!std::isfinite(sm_percent) || !std::isfinite(other)) return "";
  return absl::StrFormat(" By the GPU metrics, the SMs averaged %.0f%% active and ", sm_percent) +
         (of_copies ? absl::StrFormat("PCIe %.1f GB/s.", other)
                    : absl::StrFormat("DRAM %.0f%% of its peak.", other));
}

}  // namespace gpuprof::impl
