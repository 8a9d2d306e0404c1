#include "lib/analyze/counter_totals.h"

#include <algorithm>

#include "lib/format/counter_names.h"

namespace gpuprof::impl {
namespace {

using CounterValue = CounterTotals::Value;

CounterValue CounterOf(const CountedRange& range, std::string_view metric) {
  const auto value = range.values.find(metric);
  return value == range.values.end() ? CounterValue() : value->second;
}

CounterValue Divided(CounterValue dividend, CounterValue divisor) {
  if (!dividend || !divisor || *divisor <= 0) return std::nullopt;
  return *dividend / *divisor;
}

// `spared` of the fused instructions are left out.
CounterValue FlopsIn(const CountedRange& range, const counter::Precision& precision,
                     double spared = 0) {
  const CounterValue adds = CounterOf(range, precision.add);
  const CounterValue multiplies = CounterOf(range, precision.multiply);
  const CounterValue fused = CounterOf(range, precision.fused);
  if (!adds || !multiplies || !fused) return std::nullopt;
  return precision.numbers * (*adds + *multiplies + 2 * std::max(0.0, *fused - spared));
}

// A chip that has no such metric has no tensor cores.
double TensorFlops(const CountedRange& range) {
  double flops = 0;
  for (const auto& [metric, value] : range.values) {
    if (counter::IsTensorFlops(metric) && AddsUp(metric)) flops += value;
  }
  return flops;
}

}  // namespace

bool AddsUp(std::string_view metric) {
  const std::size_t point = metric.rfind('.');
  return point != std::string_view::npos && metric.substr(point) == ".sum";
}

bool HasFlops(const Model& model) {
  return std::find(model.names.begin(), model.names.end(), counter::kHalf.fused_peak) !=
         model.names.end();
}

template <class F>
CounterValue CounterTotals::Total(F of) const {
  double total = 0;
  for (const CountedRange* range : ranges_) {
    const Value value = of(*range);
    if (!value) return std::nullopt;
    total += *value;
  }
  return total;
}

CounterValue CounterTotals::Sum(std::string_view metric) const {
  return Total([&](const CountedRange& range) { return CounterOf(range, metric); });
}

CounterValue CounterTotals::Sum(std::string_view metric, std::string_view other) const {
  const Value first = Sum(metric);
  const Value second = Sum(other);
  return first && second ? Value(*first + *second) : std::nullopt;
}

CounterValue CounterTotals::Ratio(std::string_view dividend, std::string_view divisor) const {
  return Divided(Sum(dividend), Sum(divisor));
}

CounterValue CounterTotals::BusyNs() const {
  return Total([](const CountedRange& range) {
    const bool known = range.busy_ns > 0 || CounterOf(range, counter::kBlocks) == 0.0;
    return known ? Value(static_cast<double>(range.busy_ns)) : std::nullopt;
  });
}

CounterValue CounterTotals::DramBytes() const {
  return Sum(counter::kDramRead, counter::kDramWritten);
}

CounterValue CounterTotals::MemoryRoofNs() const {
  return Total([](const CountedRange& range) -> Value {
    const Value read = CounterOf(range, counter::kDramRead);
    const Value written = CounterOf(range, counter::kDramWritten);
    if (!read || !written || range.device == nullptr) return std::nullopt;
    return Divided(1e9 * (*read + *written),
                   static_cast<double>(range.device->memory_bytes_per_second));
  });
}

CounterValue CounterTotals::DramUtilization() const { return Divided(MemoryRoofNs(), BusyNs()); }

CounterValue CounterTotals::SectorsPerRequest() const {
  const bool counted = Sum(counter::kLoadSectors, counter::kLoadRequests) &&
                       Sum(counter::kStoreSectors, counter::kStoreRequests);
  if (!counted) return std::nullopt;
  // An absent value is less than any other.
  return std::max(Ratio(counter::kLoadSectors, counter::kLoadRequests),
                  Ratio(counter::kStoreSectors, counter::kStoreRequests));
}

// The hardware also counts a conflict when an access loses its turn to data that arrive from L2,
// which no layout can prevent. Those are among the arbitrations.
CounterValue CounterTotals::BankConflicts() const {
  return Total([](const CountedRange& range) -> Value {
    const Value loads = CounterOf(range, counter::kLoadConflicts);
    const Value stores = CounterOf(range, counter::kStoreConflicts);
    if (!loads || !stores) return std::nullopt;
    return std::max(0.0, *loads + *stores - CounterOf(range, counter::kArbitrations).value_or(0));
  });
}

CounterValue CounterTotals::LocalMemoryBytes() const {
  const Value sectors = Sum(counter::kLocalLoadSectors, counter::kLocalStoreSectors);
  return sectors ? Value(*sectors * counter::kSectorBytes) : std::nullopt;
}

CounterValue CounterTotals::AchievedOccupancy() const {
  const Value room = Total([](const CountedRange& range) -> Value {
    const Value cycles = CounterOf(range, counter::kSmCycles);
    if (!cycles || range.device == nullptr) return std::nullopt;
    return *cycles * range.device->warps_per_sm;
  });
  return Divided(Sum(counter::kWarpCycles), room);
}

// A range's own elapsed cycles would include the host's gaps, so the busiest SM's stand in.
CounterValue CounterTotals::TensorUtilization() const {
  const Value per_pipe = Total([](const CountedRange& range) {
    return Divided(CounterOf(range, counter::kTensorCycles),
                   CounterOf(range, counter::kTensorPipes));
  });
  return Divided(per_pipe, Sum(counter::kBusiestSmCycles));
}

std::optional<CounterTotals::FlopCount> CounterTotals::Flops() const {
  // Compilers load constants with a fused multiply-add in half precision, a few in each thread.
  constexpr double kConstantsPerThread = 8;
  constexpr double kNegligible = 0.01;
  FlopCount count;
  for (const CountedRange* range : ranges_) {
    const Value singles = FlopsIn(*range, counter::kSingle);
    const Value doubles = FlopsIn(*range, counter::kDouble);
    const Value halves = FlopsIn(*range, counter::kHalf);
    if (!singles || !doubles || !halves) return std::nullopt;
    const double sure = *singles + *doubles + TensorFlops(*range);
    count.sure += sure;
    const Value unexplained = FlopsIn(*range, counter::kHalf, kConstantsPerThread * range->threads);
    if (unexplained > kNegligible * sure) count.maybe += *halves;
  }
  return count;
}

// The pipes work side by side, so the busiest sets the roof. The tensor cores' peak differs for
// each type and for sparse matrices, so their roof is the cycles that they were busy.
CounterValue CounterTotals::ComputeRoofNs() const {
  return Total([](const CountedRange& range) -> Value {
    if (range.device == nullptr) return std::nullopt;
    double cycles = 0;
    for (const counter::Precision& precision : {counter::kSingle, counter::kDouble}) {
      const Value own = Divided(FlopsIn(range, precision), CounterOf(range, precision.fused_peak));
      if (!own) return std::nullopt;
      cycles = std::max(cycles, *own / 2);
    }
    if (TensorFlops(range) > 0) {
      const Value own = Divided(CounterOf(range, counter::kTensorCycles),
                                CounterOf(range, counter::kTensorPipes));
      if (!own) return std::nullopt;
      cycles = std::max(cycles, *own);
    }
    return Divided(1e9 * cycles, static_cast<double>(range.device->clock_hz));
  });
}

}  // namespace gpuprof::impl
