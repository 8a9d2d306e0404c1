// What a kernel is launched with, and what it takes of the device.

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/analyze/occupancy.h"
#include "lib/base/text.h"
#include "lib/expect/gauge.h"

namespace gpuprof::impl {
namespace {

constexpr char kNoLocalMemoryNote[] =
    "CUPTI does not report local memory, so it is known only where gpuprof 1.2 or later could ask "
    "CUDA: with API calls traced, and for a graph only if it was instantiated after the first "
    "Start.";

double BlocksIn(const Shape& kernel) {
  return static_cast<double>(kernel.grid_x) * kernel.grid_y * kernel.grid_z;
}
double ThreadsIn(const Shape& kernel) {
  return static_cast<double>(kernel.block_x) * kernel.block_y * kernel.block_z;
}

std::optional<double> WavesOf(const Shape& kernel, const Process& process) {
  if (BlocksIn(kernel) == 0) return std::nullopt;
  if (kernel.resident_blocks != 0) return BlocksIn(kernel) / kernel.resident_blocks;
  const std::optional<Occupancy> occupancy = OccupancyOf(kernel, process);
  if (!occupancy) return std::nullopt;
  const double resident = occupancy->blocks_per_sm * process.Device(kernel.device)->multiprocessors;
  return resident > 0 ? std::optional(BlocksIn(kernel) / resident) : std::nullopt;
}

std::string LaunchText(const Shape& kernel) {
  return absl::StrFormat("%.0f blocks of %.0f threads", BlocksIn(kernel), ThreadsIn(kernel));
}

// The most that any kernel takes. `words` follow the amount in the evidence.
template <class F>
Gauge ResourceGauge(const Inquiry& inquiry, const char* words, F amount) {
  const auto of_hit = [inquiry, amount](const Hit& hit) {
    return amount(inquiry.model.ShapeOf(*hit.event));
  };
  const auto measure = [inquiry, of_hit](const HitSet& set) {
    return RisingBounds(Flaws(inquiry, set, 0),
                        [&](Taken taken) { return MostOf(set, taken, of_hit); });
  };
  return {measure, [of_hit, words](const Hit& hit) { return WithCommas(of_hit(hit)) + words; },
          true};
}

// A value that each kernel has, or lacks for the reason that `why_none` gives.
struct KernelTrait {
  std::optional<double> (*value)(const Shape&, const Process&);
  const char* (*why_none)(const Shape&, const Process&);
};

const char* WhyNoLaunchShape(const Shape& /*kernel*/, const Process& /*process*/) {
  return "The trace does not say what grid and block a kernel had.";
}

Bounds ValuesOfKernels(const Inquiry& inquiry, const HitSet& set, KernelTrait trait) {
  Flaws flaws(inquiry, set, 0);
  std::set<double> sure;
  Bounds bounds{kInfinity, 0};
  const char* lack = nullptr;
  const Hit* previous = nullptr;
  for (const Hit& hit : set.hits) {
    const bool repeats = previous != nullptr && previous->event->shape == hit.event->shape &&
                         previous->process == hit.process && previous->doubt == hit.doubt;
    if (repeats) continue;
    previous = &hit;
    const Shape& shape = inquiry.model.ShapeOf(*hit.event);
    const std::optional<double> value = trait.value(shape, *hit.process);
    if (!value) {
      lack = trait.why_none(shape, *hit.process);
      continue;
    }
    if (hit.sure()) sure.insert(*value);
    bounds.low = std::min(bounds.low, *value);
    bounds.high = std::max(bounds.high, *value);
  }
  if (lack != nullptr) flaws.Add(lack);
  if (flaws.unusable || sure.empty()) return flaws.Undefined();
  if (flaws.open_ended || lack != nullptr) bounds = {0, kInfinity};
  bounds.doubt = flaws.text;
  bounds.values.assign(sure.begin(), sure.end());
  return bounds;
}

Gauge LaunchShapeGauge(const Inquiry& inquiry, KernelTrait trait) {
  return {[inquiry, trait](const HitSet& set) { return ValuesOfKernels(inquiry, set, trait); },
          [inquiry](const Hit& hit) { return LaunchText(inquiry.model.ShapeOf(*hit.event)); },
          true};
}

std::optional<double> UnlessZero(double value) {
  return value > 0 ? std::optional(value) : std::nullopt;
}

void RemarkOnComputedOccupancy(const Inquiry& inquiry, Gauge& gauge) {
  const auto computed = [&](const Hit& hit) {
    const Shape& shape = inquiry.model.ShapeOf(*hit.event);
    return shape.resident_blocks == 0 && OccupancyOf(shape, *hit.process);
  };
  if (inquiry.matching.AnyHit(computed)) gauge.remarks.emplace_back(kComputedOccupancyNote);
}

}  // namespace

Result<Gauge> RegistersGauge(const Inquiry& inquiry) {
  return ResourceGauge(inquiry, " registers", [](const Shape& kernel) { return kernel.registers; });
}

Result<Gauge> SharedMemoryGauge(const Inquiry& inquiry) {
  return ResourceGauge(inquiry, " B shared per block", [](const Shape& kernel) {
    return std::int64_t{kernel.static_shared_bytes} + kernel.dynamic_shared_bytes;
  });
}

Result<Gauge> LocalMemoryGauge(const Inquiry& inquiry) {
  Gauge gauge = ResourceGauge(inquiry, " B local per thread",
                              [](const Shape& kernel) { return kernel.local_bytes; });
  const auto unknown = [inquiry](const Hit& hit) {
    const Shape& kernel = inquiry.model.ShapeOf(*hit.event);
    return kernel.local_bytes == 0 && (kernel.flags & kLocalBytesFromCuda) == 0;
  };
  gauge.measure = [recorded = gauge.measure, unknown](const HitSet& set) {
    Bounds bounds = recorded(set);
    if (std::none_of(set.hits.begin(), set.hits.end(), unknown)) return bounds;
    bounds.high = kInfinity;
    bounds.doubt = kNoLocalMemoryNote;
    return bounds;
  };
  gauge.describe = [recorded = gauge.describe, unknown](const Hit& hit) {
    return unknown(hit) ? "local memory unknown" : recorded(hit);
  };
  return gauge;
}

Result<Gauge> BlocksGauge(const Inquiry& inquiry) {
  const auto blocks = [](const Shape& kernel, const Process&) {
    return UnlessZero(BlocksIn(kernel));
  };
  return LaunchShapeGauge(inquiry, {blocks, WhyNoLaunchShape});
}

Result<Gauge> ThreadsGauge(const Inquiry& inquiry) {
  const auto threads = [](const Shape& kernel, const Process&) {
    return UnlessZero(ThreadsIn(kernel));
  };
  return LaunchShapeGauge(inquiry, {threads, WhyNoLaunchShape});
}

Result<Gauge> WavesGauge(const Inquiry& inquiry) {
  Gauge gauge = LaunchShapeGauge(inquiry, {WavesOf, WhyOccupancyIsUnknown});
  gauge.describe = [inquiry](const Hit& hit) {
    const Shape& shape = inquiry.model.ShapeOf(*hit.event);
    const std::optional<double> waves = WavesOf(shape, *hit.process);
    return (waves ? absl::StrFormat("%.3g waves: ", *waves) : "") + LaunchText(shape);
  };
  RemarkOnComputedOccupancy(inquiry, gauge);
  return gauge;
}

Result<Gauge> OccupancyGauge(const Inquiry& inquiry) {
  const auto fraction = [](const Shape& kernel, const Process& process) {
    const std::optional<Occupancy> occupancy = OccupancyOf(kernel, process);
    return occupancy ? std::optional(occupancy->fraction) : std::nullopt;
  };
  // It is the least of the values, which further kernels can only lower.
  const auto measure = [inquiry, fraction](const HitSet& set) {
    Bounds each = ValuesOfKernels(inquiry, set, {fraction, WhyOccupancyIsUnknown});
    if (!each.defined) return each;
    return Bounds{each.low, each.values.front(), true, each.doubt};
  };
  const auto describe = [inquiry](const Hit& hit) {
    const auto occupancy = OccupancyOf(inquiry.model.ShapeOf(*hit.event), *hit.process);
    return occupancy
               ? absl::StrCat("occupancy ", occupancy->fraction, ", limit: ", occupancy->limit)
               : "";
  };
  Gauge gauge{measure, describe, true};
  RemarkOnComputedOccupancy(inquiry, gauge);
  return gauge;
}

}  // namespace gpuprof::impl
