#include "lib/analyze/sampled_verdict.h"

#include <algorithm>
#include <cmath>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"

namespace gpuprof::impl {
namespace {

using SampledLimit = SampledVerdict::Limit;

constexpr double kLeastOwnShare = 0.5;
// As in ncu, a unit that is used less than this is not what holds a kernel back.
constexpr double kBusyUnit = 0.6;
// Reads that all hit in the L2 cache reach only 60% of its peak.
constexpr double kBusyL2 = 0.5;

std::optional<double> ShareIfKnown(double part, double whole) {
  const double share = part / whole;
  return std::isfinite(share) ? std::optional(share) : std::nullopt;
}

std::string AsPercent(double share) { return absl::StrFormat("%.0f%%", 100 * share); }

struct UnitUse {
  const char* name;
  SampledLimit limit;
  double share;
  double busy_from;
};

std::vector<UnitUse> UnitsInUse(const SampledTotals& totals, const SampledRates& rates) {
  std::vector<UnitUse> units;
  if (rates.dram_share)
    units.push_back({"DRAM", SampledLimit::kMemory, *rates.dram_share, kBusyUnit});
  const auto add = [&](Sampled metric, SampledLimit limit, std::int64_t time_ns, double busy_from) {
    if (const auto share = ShareIfKnown(totals.own[metric], static_cast<double>(time_ns)))
      units.push_back({RowOf(metric).name, limit, *share, busy_from});
  };
  // The L2 cache is never quite idle, which would swamp work that is a small part of its samples.
  if (totals.own_ns > totals.own_span_ns / 100)
    add(Sampled::kL2Active, SampledLimit::kMemory, totals.own_ns, kBusyL2);
  add(Sampled::kL1Active, SampledLimit::kMemory, totals.own_kernel_ns, kBusyUnit);
  for (const Sampled metric : {Sampled::kTensorActive, Sampled::kIssueActive, Sampled::kFp64Active,
                               Sampled::kSpecialActive, Sampled::kIntegerActive})
    add(metric, SampledLimit::kCompute, totals.own_kernel_ns, kBusyUnit);
  return units;
}

SampledRates RatesOf(const SampledTotals& totals) {
  const SampledAmounts& own = totals.own;
  const auto kernel_ns = static_cast<double>(totals.own_kernel_ns);
  SampledRates rates;
  rates.dram_bytes_per_second =
      ShareIfKnown(1e9 * own.dram_bytes(), static_cast<double>(totals.own_ns));
  rates.dram_share = ShareIfKnown(own.dram_bytes(), totals.own_peak_dram_bytes);
  if (totals.own_kernel_ns == 0) return rates;
  // The driver runs some copies and memsets on the SMs, so these go by all the busy time.
  rates.sm_active = ShareIfKnown(own[Sampled::kSmActive], static_cast<double>(totals.own_ns));
  rates.occupancy = ShareIfKnown(own[Sampled::kWarpsActive], own[Sampled::kSmActive]);
  rates.tensor_share = ShareIfKnown(own[Sampled::kTensorActive], kernel_ns);
  return rates;
}

std::string UseText(const UnitUse& unit) {
  return absl::StrCat(unit.name, " ", AsPercent(unit.share));
}

// Different kernels may each keep a different unit busy, though none is busy on the whole.
std::optional<SampledVerdict> JudgeMix(const std::vector<UnitUse>& units, const UnitUse& busiest,
                                       const SampledRates& rates) {
  double all = 0;
  double most_of_other_kind = 0;
  for (const UnitUse& unit : units) {
    all += unit.share;
    if (unit.limit != busiest.limit) most_of_other_kind = std::max(most_of_other_kind, unit.share);
  }
  if (busiest.share + most_of_other_kind >= kBusyUnit)
    return SampledVerdict{busiest.limit, "in part: " + UseText(busiest), rates};
  if (all >= kBusyUnit) return SampledVerdict{SampledLimit::kUnknown, "its kernels differ", rates};
  return std::nullopt;
}

// For work that keeps no unit busy.
SampledVerdict JudgeIdleUnits(const SampledTotals& totals, const SampledRates& rates,
                              const std::vector<UnitUse>& units, const UnitUse& busiest) {
  // A kernel of a few microseconds spends much of that starting and ending.
  constexpr std::int64_t kBriefKernelNs = 10'000;
  if (!rates.sm_active || 2 * totals.own_kernel_ns < totals.own_ns)
    return {SampledLimit::kMemory, "mostly copies", rates};
  const std::string active = "SMs " + AsPercent(*rates.sm_active);
  if (2 * totals.own_small_grid_ns >= totals.own_kernel_ns)
    return {SampledLimit::kTooSmall, "few blocks: " + active, rates};
  if (*rates.sm_active < kBusyUnit && totals.kernel_ns / totals.count < kBriefKernelNs)
    return {SampledLimit::kTooSmall, "brief: " + active, rates};
  const SampledVerdict waits{SampledLimit::kLatency, "at most " + UseText(busiest), rates};
  return totals.mixed ? JudgeMix(units, busiest, rates).value_or(waits) : waits;
}

}  // namespace

const char* SampledVerdict::words() const {
  switch (limit) {
    case SampledLimit::kMemory:
      return "bound by memory";
    case SampledLimit::kCompute:
      return "bound by compute";
    case SampledLimit::kLatency:
      return "bound by latency";
    case SampledLimit::kTooSmall:
      return "too small to fill the GPU";
    case SampledLimit::kUnknown:
      break;
  }
  return "unknown";
}

bool IntervalMayResolve(const SampledTotals& totals) {
  return totals.foreign_ns <= totals.shared_ns && (totals.shared_ns > 0 || totals.diluted());
}

const char* WhySamplesAreNotOwn(const SampledTotals& totals) {
  if (IntervalMayResolve(totals))
    return totals.shared_ns > 0 ? "shares its samples" : "too brief to sample";
  if (totals.foreign_ns > 0) return "beside untraced work";
  return totals.sampled_ns() < totals.busy_ns ? "was not sampled" : "has no times";
}

std::string GpuMetricsFlag(std::int64_t interval_ns) {
  const bool in_ms = interval_ns % 1'000'000 == 0;
  return absl::StrCat("--gpu-metrics ", interval_ns / (in_ms ? 1'000'000 : 1000),
                      in_ms ? "ms" : "us");
}

SampledVerdict JudgeSamples(const SampledTotals& totals) {
  const bool mostly_own = static_cast<double>(totals.own_ns) >=
                          kLeastOwnShare * static_cast<double>(totals.sampled_ns());
  if (totals.own_ns == 0 || !mostly_own || totals.diluted()) {
    SampledVerdict unknown{SampledLimit::kUnknown, WhySamplesAreNotOwn(totals)};
    if (IntervalMayResolve(totals))
      unknown.resolving_interval_ns = totals.IntervalToResolveNs(kLeastOwnShare);
    return unknown;
  }

  const SampledRates rates = RatesOf(totals);
  const std::vector<UnitUse> units = UnitsInUse(totals, rates);
  const auto busiest =
      std::max_element(units.begin(), units.end(), [](const UnitUse& a, const UnitUse& b) {
        return a.share / a.busy_from < b.share / b.busy_from;
      });
  if (busiest != units.end() && busiest->share >= busiest->busy_from)
    return {busiest->limit, UseText(*busiest), rates};
  // A unit that was not sampled may be the busy one.
  const bool lacks_sms = !rates.sm_active || std::isnan(totals.own[Sampled::kIssueActive]);
  if (!rates.dram_share || (totals.own_kernel_ns > 0 && lacks_sms))
    return {SampledLimit::kUnknown, "metrics are missing", rates};
  return JudgeIdleUnits(totals, rates, units, *busiest);
}

}  // namespace gpuprof::impl
