#include "lib/report/counter_verdicts.h"

#include <algorithm>
#include <cstdint>
#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/base/text.h"
#include "lib/format/counter_names.h"

namespace gpuprof::impl {
namespace {

struct GlobalAccesses {
  const char* plural;
  const char* sectors;
  const char* requests;
  const char* l2_sectors;
  const char* l2_requests;
};

constexpr GlobalAccesses kGlobalAccesses[] = {
    {"loads", counter::kLoadSectors, counter::kLoadRequests, counter::kL2LoadSectors,
     counter::kL2LoadRequests},
    {"stores", counter::kStoreSectors, counter::kStoreRequests, counter::kL2StoreSectors,
     counter::kL2StoreRequests}};

// A sector or a conflict takes the L1 cache a cycle at most, so fewer than these shares of the SMs'
// cycles are not worth a word.
constexpr double kSectorsThatMatter = 0.02;
constexpr double kConflictsThatMatter = 0.1;

std::optional<CounterVerdict> Scattered(const CounterTotals& totals, const GlobalAccesses& accesses,
                                        double sm_cycles) {
  // Neighbouring threads take 4 sectors with 4 bytes each, and 16 with the widest accesses. Between
  // those, only the lines that reach L2 mostly unused tell scattered ones from wide ones.
  constexpr double kNarrowest = 5;  // with one more, if they are not aligned
  constexpr double kWidest = 17;
  constexpr double kHalfOfALine = 2;
  const double per_request = totals.Ratio(accesses.sectors, accesses.requests).value_or(0);
  const double per_line =
      totals.Ratio(accesses.l2_sectors, accesses.l2_requests).value_or(kHalfOfALine);
  const bool scattered =
      per_request > kWidest || (per_request > kNarrowest && per_line < kHalfOfALine);
  if (!scattered || totals.Sum(accesses.sectors) < kSectorsThatMatter * sm_cycles) return {};
  return CounterVerdict{
      absl::StrCat("scattered ", accesses.plural),
      absl::StrFormat("Its global %s are not coalesced: each touches %.3g sectors of 32 bytes, "
                      "where a warp's neighbouring floats fill 4. Have neighbouring threads use "
                      "neighbouring addresses, through a tile in shared memory if need be.",
                      accesses.plural, per_request)};
}

std::optional<CounterVerdict> Conflicted(const CounterTotals& totals, double sm_cycles) {
  const double conflicts = totals.BankConflicts().value_or(0);
  if (conflicts < kConflictsThatMatter * sm_cycles) return {};
  return CounterVerdict{
      "bank conflicts",
      absl::StrFormat("Its shared memory had %s bank conflicts, which took %.0f%% of the SMs' "
                      "cycles. Pad each row of the array by one element, or swizzle its indexes.",
                      WithCommas(static_cast<std::int64_t>(std::min(conflicts, 1e18))),
                      std::min(100.0, 100 * conflicts / sm_cycles))};
}

std::optional<CounterVerdict> Spilled(const CounterTotals& totals, double sm_cycles) {
  const double bytes = totals.LocalMemoryBytes().value_or(0);
  if (bytes / counter::kSectorBytes < kSectorsThatMatter * sm_cycles) return {};
  return CounterVerdict{
      "local memory",
      "It moved " + HumanBytes(bytes) +
          " through local memory, which holds spilled registers and arrays with computed indexes. "
          "Allow it more registers, or unroll the loops over those arrays."};
}

const char* WhatBounds(const CounterTotals& totals) {
  constexpr double kNearPeak = 0.6;
  if (totals.DramUtilization() >= kNearPeak) return "bound by DRAM";
  if (totals.TensorUtilization() >= kNearPeak) return "bound by tensor cores";
  return "no fault found";
}

}  // namespace

std::vector<CounterVerdict> VerdictsOf(const CounterTotals& totals) {
  const std::optional<double> sm_cycles = totals.Sum(counter::kSmCycles);
  if (!sm_cycles) return {};
  if (*sm_cycles <= 0) return {{"no kernel ran", ""}};
  std::vector<CounterVerdict> verdicts;
  for (const std::optional<CounterVerdict>& fault :
       {Scattered(totals, kGlobalAccesses[0], *sm_cycles),
        Scattered(totals, kGlobalAccesses[1], *sm_cycles), Conflicted(totals, *sm_cycles),
        Spilled(totals, *sm_cycles)}) {
    if (fault) verdicts.push_back(*fault);
  }
  const bool all_counted = totals.Sum(counter::kLoadSectors, counter::kLoadRequests) &&
                           totals.Sum(counter::kStoreSectors, counter::kStoreRequests) &&
                           totals.BankConflicts() && totals.LocalMemoryBytes();
  if (verdicts.empty() && all_counted) verdicts.push_back({WhatBounds(totals), ""});
  return verdicts;
}

}  // namespace gpuprof::impl
