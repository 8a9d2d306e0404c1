#include "lib/convert/metric_tracks.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "lib/analyze/device_samples.h"

namespace gpuprof::impl {
namespace {

// Totals become rates, so that a level does not depend on the interval.
struct LevelUnit {
  const char* suffix;
  double per_amount_per_ns;
};

LevelUnit LevelUnitOf(SampledRow::Unit unit) {
  if (unit == SampledRow::Unit::kBytes) return {" (GB/s)", 1};
  return unit == SampledRow::Unit::kPercent ? LevelUnit{" (%)", 100} : LevelUnit{" (per us)", 1000};
}

class MetricWalker {
 public:
  MetricWalker(std::uint32_t device, std::int64_t zero_ns, DeviceTrack track_of, TrackSink& sink)
      : device_(device), zero_ns_(zero_ns), track_of_(track_of), sink_(sink) {}

  void Levels(const std::vector<const MetricSample*>& samples, const SampledRow& metric) {
    if (samples.empty()) return;
    const LevelUnit unit = LevelUnitOf(metric.unit);
    const Track& track =
        track_of_(device_, metric.name + std::string(unit.suffix), Track::Type::kLevel);
    double last = -1;
    for (const MetricSample* sample : samples) {
      const double level = unit.per_amount_per_ns * sample->amounts[metric.metric] /
                           static_cast<double>(sample->duration());
      if (std::isfinite(level) && level != last) sink_.OnLevel(track, Time(sample->start), level);
      last = level;
    }
  }

  // A viewer holds a level until the next, so slices say where that is not to be believed.
  void Doubts(const std::vector<const MetricSample*>& samples) {
    for (std::size_t i = 0; i < samples.size(); ++i) {
      const MetricSample& first = *samples[i];
      const auto continues = [&] {
        return i + 1 < samples.size() && samples[i + 1]->start == samples[i]->end;
      };
      while (continues() && samples[i + 1]->foreign == first.foreign) ++i;
      if (first.foreign) Doubt("untraced work", first.start, samples[i]->end);
      if (i + 1 < samples.size() && !continues())
        Doubt("no samples", samples[i]->end, samples[i + 1]->start);
    }
  }

 private:
  [[nodiscard]] std::int64_t Time(std::int64_t ns) const {
    return std::max<std::int64_t>(0, ns - zero_ns_);
  }
  void Doubt(const char* name, std::int64_t from, std::int64_t to) {
    sink_.OnSlice({&track_of_(device_, "GPU metrics", Track::Type::kSlices), Time(from),
                   Time(to) - Time(from), false, "gpu_metrics", name});
  }

  std::uint32_t device_;
  std::int64_t zero_ns_;
  DeviceTrack track_of_;
  TrackSink& sink_;
};

}  // namespace

void WalkMetricTracks(const Selection& selection, const Process& process, std::int64_t zero_ns,
                      DeviceTrack track_of, TrackSink& sink) {
  for (const auto& [id, device] : SamplesByDevice(selection.model(), process)) {
    Selection::Tester tester(selection, process);
    std::vector<const MetricSample*> samples;
    for (const MetricSample& sample : device.samples) {
      if (tester.Test(Kind::kMetricSample, *sample.row) != Match::kNo) samples.push_back(&sample);
    }
    MetricWalker walker(id, zero_ns, track_of, sink);
    for (const SampledRow& metric : kSampledTable) {
      if (device.has[IndexOf(metric.metric)]) walker.Levels(samples, metric);
    }
    walker.Doubts(samples);
  }
}

}  // namespace gpuprof::impl
