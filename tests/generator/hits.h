// The entries of a ledger that a query selects, and arithmetic on what is known of them.
#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "tests/generator/placement.h"

namespace gpuprof::generator {

using internal::Query;

// The entries that are selected for sure, and all that may be.
struct Hits {
  std::vector<const Entry*> sure;
  std::vector<const Entry*> all;

  void Add(const Entry& entry, Fit fit) {
    if (fit != Fit::kNo) all.push_back(&entry);
    if (fit == Fit::kYes && entry.count.low > 0) sure.push_back(&entry);
  }
  [[nodiscard]] bool certain() const { return !sure.empty() && sure.size() == all.size(); }
};

// One recording of a program.
struct Scene {
  const Ledger& ledger;
  const Placement& placement;
};

// By range of the ledger: whether a query that names `glob` means it. A name matches exactly, or by
// a last "*". Nothing if the query skips some, and the ledger cannot say which.
std::optional<std::vector<bool>> RangesMeant(const Query& query, const std::string& glob,
                                             const Scene& scene);

// With `instance`, those of that range of the ledger. Nothing if RangesMeant gives nothing.
std::optional<Hits> HitsOf(const Query& query, const Scene& scene,
                           std::optional<std::size_t> instance = std::nullopt);

// The kernels, copies and memsets that a range launched; or else all of them.
Hits GpuWorkOf(const Scene& scene, std::optional<std::size_t> range = std::nullopt);

template <class F>
Interval Sum(const Hits& hits, F amount) {
  Interval sum;
  for (const Entry* entry : hits.sure) sum.low += amount(*entry).low;
  for (const Entry* entry : hits.all) sum.high += amount(*entry).high;
  return sum;
}

template <class F>
Interval Greatest(const Hits& hits, F amount) {
  Interval most{-kUnbounded, -kUnbounded};
  for (const Entry* entry : hits.sure) most.low = std::max(most.low, amount(*entry).low);
  for (const Entry* entry : hits.all) most.high = std::max(most.high, amount(*entry).high);
  return most;
}

template <class F>
Interval Least(const Hits& hits, F amount) {
  const auto negated = [](Interval value) { return Interval{-value.high, -value.low}; };
  return negated(Greatest(hits, [&](const Entry& entry) { return negated(amount(entry)); }));
}

inline Interval TimeOfEach(const Entry& entry) { return entry.time_ns; }
inline Interval TotalTime(const Entry& entry) {
  return {entry.count.low * entry.time_ns.low, entry.count.high * entry.time_ns.high};
}
inline Interval BusyTime(const Hits& hits) {
  return {std::max(0.0, Greatest(hits, TimeOfEach).low), Sum(hits, TotalTime).high};
}

// Nothing if the divisor may be 0.
inline std::optional<Interval> Divided(Interval dividend, Interval divisor, double scale = 1) {
  if (divisor.low <= 0) return std::nullopt;
  return Interval{scale * dividend.low / divisor.high, scale * dividend.high / divisor.low};
}

}  // namespace gpuprof::generator
