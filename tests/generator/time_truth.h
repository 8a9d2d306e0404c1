// The true values that depend on when things ran. The ledger knows that work began after its call,
// had ended by the next wait for it, and how long it took.
#pragma once

#include <optional>

#include "tests/generator/hits.h"

namespace gpuprof::generator {

// Each gives nothing where the ledger cannot tell that there is a value.
std::optional<Interval> OverlapOf(const Hits& own, const Hits& others, const Scene& scene);
std::optional<Interval> LongestGapBetween(const Hits& hits, const Scene& scene);
// These two take ranges.
std::optional<Interval> GpuBusyIn(const Hits& ranges, const Scene& scene);
std::optional<Interval> LongestIdleIn(const Hits& ranges, const Scene& scene);

// Whether they are surely those selected, and each lies inside one window.
bool AreWholeRanges(const Hits& ranges, const Scene& scene);

}  // namespace gpuprof::generator
