#include "lib/analyze/device_samples.h"

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <optional>
#include <unordered_map>

#include "lib/format/decimal.h"

namespace gpuprof::impl {
namespace {

constexpr double kMissingAmount = std::numeric_limits<double>::quiet_NaN();

MetricSample BlankSample(const MemoryEvent& row) {
  MetricSample sample{row.start, row.end, &row};
  for (const SampledRow& metric : kSampledTable) sample.amounts[metric.metric] = kMissingAmount;
  return sample;
}

void GatherSamples(const Model& model, const Process& process,
                   std::map<std::uint32_t, DeviceSamples>& devices) {
  std::unordered_map<std::uint32_t, std::optional<Sampled>> by_shape;
  for (const MemoryEvent& row : process.Wide(Kind::kMetricSample)) {
    const auto [metric, added] = by_shape.try_emplace(row.shape);
    if (added) metric->second = SampledWithKey(model.NameOf(row));
    if (!metric->second || row.duration() == 0) continue;
    const Shape& shape = model.ShapeOf(row);
    std::vector<MetricSample>& samples = devices[shape.device].samples;
    if (samples.empty() || row.start >= samples.back().end) samples.push_back(BlankSample(row));
    MetricSample& sample = samples.back();
    // Samples overlap only where the clock was set back.
    if (row.start != sample.start || row.end != sample.end) continue;
    const bool share = RowOf(*metric->second).unit == SampledRow::Unit::kPercent;
    const double scale = share ? static_cast<double>(row.duration()) / 100 : 1;
    sample.amounts[*metric->second] = scale * DecodeDecimal(shape, row.value);
  }
}

void MarkIncompleteSamples(DeviceSamples& device) {
  for (const SampledRow& row : kSampledTable) {
    const auto lacks = [&](const MetricSample& sample) {
      return std::isnan(sample.amounts[row.metric]);
    };
    if (std::all_of(device.samples.begin(), device.samples.end(), lacks)) continue;
    device.has[IndexOf(row.metric)] = true;
    for (MetricSample& sample : device.samples) sample.incomplete |= lacks(sample);
  }
}

std::int64_t MedianInterval(const std::vector<MetricSample>& samples) {
  if (samples.empty()) return 0;
  std::vector<std::int64_t> lengths;
  lengths.reserve(samples.size());
  for (const MetricSample& sample : samples) lengths.push_back(sample.duration());
  const auto middle = lengths.begin() + static_cast<std::ptrdiff_t>(lengths.size() / 2);
  std::nth_element(lengths.begin(), middle, lengths.end());
  return *middle;
}

bool StartsEarlier(const Event* a, const Event* b) {
  return a->start != b->start ? a->start < b->start : std::less<>()(a, b);
}

void CountInSamples(const Event& work, DeviceSamples& device) {
  const DeviceSamples::Span span = device.Touching(work);
  for (std::size_t i = span.begin; i < span.end; ++i) {
    MetricSample& sample = device.samples[i];
    ++sample.work_count;
    AddTo(sample.work_ns, sample.Overlap(work.start, work.end));
  }
}

void PlaceWork(DeviceSamples& device) {
  std::sort(device.work.begin(), device.work.end(), [](const SampledWork& a, const SampledWork& b) {
    return StartsEarlier(a.event, b.event);
  });
  std::int64_t latest_end = 0;
  for (SampledWork& work : device.work) {
    work.earlier_end = latest_end;
    latest_end = std::max(latest_end, work.event->end);
    CountInSamples(*work.event, device);
  }
}

}  // namespace

DeviceSamples::Span DeviceSamples::Touching(const Event& event) const {
  const auto first = std::partition_point(samples.begin(), samples.end(), [&](const auto& sample) {
    return sample.end <= event.start - kSampleSlackNs;
  });
  const auto last = std::partition_point(first, samples.end(), [&](const auto& sample) {
    return sample.start < event.end + kSampleSlackNs;
  });
  return {static_cast<std::size_t>(first - samples.begin()),
          static_cast<std::size_t>(last - samples.begin())};
}

std::size_t DeviceSamples::PlaceOf(const Event& event) const {
  const auto earlier = [&](const SampledWork& other) { return StartsEarlier(other.event, &event); };
  return static_cast<std::size_t>(std::partition_point(work.begin(), work.end(), earlier) -
                                  work.begin());
}

std::map<std::uint32_t, DeviceSamples> SamplesByDevice(const Model& model, const Process& process) {
  std::map<std::uint32_t, DeviceSamples> devices;
  GatherSamples(model, process, devices);
  if (devices.empty()) return devices;
  for (const Kind kind : kGpuKinds) {
    for (const Event& work : process.Of(kind)) {
      DeviceSamples& device = devices[model.ShapeOf(work).device];
      if (work.timed()) device.work.push_back({&work, kind, 0});
    }
  }
  for (auto& [id, device] : devices) {
    const DeviceInfo* info = process.Device(id);
    const bool has_peak = info != nullptr && info->memory_bytes_per_second != 0;
    device.dram_bytes_per_ns =
        has_peak ? static_cast<double>(info->memory_bytes_per_second) / 1e9 : kMissingAmount;
    MarkIncompleteSamples(device);
    device.interval_ns = MedianInterval(device.samples);
    PlaceWork(device);
  }
  // What a kernel's faults migrate is its own traffic, but what is prefetched beside it is not.
  for (const MemoryEvent& event : process.um) {
    const Shape& shape = model.ShapeOf(event);
    const auto device = devices.find(shape.device);
    const bool prefetch = IsMigration(shape.type) && shape.flags == kByUser;
    if (prefetch && event.timed() && device != devices.end()) CountInSamples(event, device->second);
  }
  for (auto& [id, device] : devices) MarkForeignWork(model, process, device);
  return devices;
}

bool TellsOfMetrics(const Process& process) {
  for (const WindowInfo& window : process.windows) {
    for (const Gap& gap : window.gaps) {
      if (gap.sources == Bit(Source::kGpuMetrics)) return true;
    }
  }
  return !process.Wide(Kind::kMetricSample).empty();
}

bool TellsOfMetrics(const Model& model) {
  return std::any_of(model.processes.begin(), model.processes.end(),
                     [](const Process& process) { return TellsOfMetrics(process); });
}

bool HasMetricSamples(const Model& model) {
  return std::any_of(model.processes.begin(), model.processes.end(), [](const Process& process) {
    return !process.Wide(Kind::kMetricSample).empty();
  });
}

}  // namespace gpuprof::impl
