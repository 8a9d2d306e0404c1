// The counters are the whole device's, so they also count other processes, and whatever else the
// trace lacks. No one sign shows all such work. A metric that is missing compares as false.

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lib/analyze/device_samples.h"
#include "lib/analyze/provenance.h"

namespace gpuprof::impl {
namespace {

// What the trace's work accounts for in one sample.
struct Explained {
  std::int64_t busy_ns = 0;
  double new_blocks = 0;        // of the kernels that first touch it
  double blocks = 0;            // of all that touch it
  bool unknown_blocks = false;  // the driver runs some copies and memsets as kernels of its own
  bool migrating = false;
  bool too_many_blocks = false;
};

std::vector<Explained> ExplainSamples(const Model& model, const Process& process,
                                      const DeviceSamples& device) {
  std::vector<Explained> explained(device.samples.size());
  for (const SampledWork& work : device.work) {
    const Shape& shape = model.ShapeOf(*work.event);
    const double blocks = 1.0 * shape.grid_x * shape.grid_y * shape.grid_z;
    const std::int64_t from =
        std::max(work.event->start - kSampleSlackNs, work.earlier_end + kSampleSlackNs);
    const DeviceSamples::Span span = device.Touching(*work.event);
    if (span.begin < span.end) explained[span.begin].new_blocks += blocks;
    for (std::size_t i = span.begin; i < span.end; ++i) {
      explained[i].busy_ns += device.samples[i].Overlap(from, work.event->end + kSampleSlackNs);
      explained[i].blocks += blocks;
      explained[i].unknown_blocks |= blocks == 0;
    }
  }
  for (const MemoryEvent& event : process.um) {
    if (!event.timed() || !IsMigration(model.ShapeOf(event).type)) continue;
    const DeviceSamples::Span span = device.Touching(event);
    for (std::size_t i = span.begin; i < span.end; ++i) explained[i].migrating = true;
  }
  return explained;
}

// Follows how many blocks the running kernels have yet to launch.
void CountBlocks(const DeviceSamples& device, std::vector<Explained>& explained) {
  // The counter moves in steps, and carries the rest over.
  constexpr double kCarriedBlocks = 64;
  double owed = 0;
  for (std::size_t i = 0; i < explained.size(); ++i) {
    Explained& sample = explained[i];
    owed = std::min(owed + sample.new_blocks, sample.blocks);
    if (sample.unknown_blocks) continue;
    const double launched = device.samples[i].amounts[Sampled::kBlocks];
    sample.too_many_blocks = launched > owed + kCarriedBlocks;
    owed = launched < owed ? owed - launched : 0;
  }
}

// Processes take turns on the SMs, and a kernel's record spans the turns that it missed. These
// show in some of its samples, as a switch of context or as more blocks than it has.
void MarkInterruptedWork(const std::vector<Explained>& explained, DeviceSamples& device) {
  // A process that has the GPU to itself is switched to once, for its first work.
  const std::size_t first = device.work.empty() ? 0 : device.Touching(*device.work[0].event).begin;
  for (const SampledWork& work : device.work) {
    if (work.kind != Kind::kKernel) continue;
    const DeviceSamples::Span span = device.Touching(*work.event);
    bool interrupted = false;
    for (std::size_t i = span.begin; i < span.end; ++i) {
      const bool switched = i > first && device.samples[i].amounts[Sampled::kContextSwitches] > 0;
      interrupted = interrupted || switched || explained[i].too_many_blocks;
    }
    for (std::size_t i = span.begin; interrupted && i < span.end; ++i)
      device.samples[i].foreign = true;
  }
}

// Another process's copies run beside ours, so they show only while ours do not run. They are then
// taken to go on into the next sample.
void MarkForeignTraffic(const std::vector<Explained>& explained, DeviceSamples& device) {
  constexpr double kIdleShareOfPeak = 0.005;
  // The L2 cache writes back for a while.
  constexpr double kIdleBytes = 4 << 20;
  std::vector<MetricSample>& samples = device.samples;
  const auto idle = [&](std::size_t i) {
    return samples[i].work_count == 0 && !explained[i].migrating;
  };
  for (std::size_t i = 1; i < samples.size(); ++i) {
    if (!idle(i) || !idle(i - 1)) continue;
    const double peak = device.dram_bytes_per_ns * static_cast<double>(samples[i].duration());
    const double bytes = samples[i].amounts.dram_bytes();
    if (!(bytes > kIdleShareOfPeak * peak && bytes > std::min(kIdleBytes, peak / 4))) continue;
    samples[i].foreign = true;
    if (i + 1 < samples.size()) samples[i + 1].foreign = true;
  }
}

// A neighbour that was filtered out or lost may be too small for any of the signs. A trace that
// was only cut short still has the neighbours of the work that it has.
void MarkWhereRecordsAreMissing(const Process& process, DeviceSamples& device) {
  for (const WindowInfo& window : process.windows) {
    if (!window.closed || HasEveryRecord(window, kGpuWork)) continue;
    // Its work may run on after it, until another window begins.
    const bool is_last = &window == &process.windows.back();
    const std::int64_t until =
        is_last ? kEndOfTime : std::max(window.end_ns, (&window)[1].begin_ns);
    const DeviceSamples::Span span = device.Touching({window.begin_ns, until, 0, 0});
    for (std::size_t i = span.begin; i < span.end; ++i)
      device.samples[i].foreign |= device.samples[i].work_count > 0;
  }
}

}  // namespace

void MarkForeignWork(const Model& model, const Process& process, DeviceSamples& device) {
  std::vector<Explained> explained = ExplainSamples(model, process, device);
  CountBlocks(device, explained);
  for (std::size_t i = 0; i < explained.size(); ++i) {
    MetricSample& sample = device.samples[i];
    const std::int64_t busy_ns = explained[i].busy_ns;
    const std::int64_t allowed_ns = busy_ns + busy_ns / 50 + sample.duration() / 1000;
    const bool too_active = sample.amounts[Sampled::kSmActive] > static_cast<double>(allowed_ns);
    sample.foreign = too_active || explained[i].too_many_blocks;
  }
  MarkInterruptedWork(explained, device);
  MarkForeignTraffic(explained, device);
  MarkWhereRecordsAreMissing(process, device);
}

}  // namespace gpuprof::impl
