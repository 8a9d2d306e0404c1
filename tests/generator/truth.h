// The true value of a metric, worked out from a ledger alone.
#pragma once

#include <optional>

#include "tests/generator/hits.h"

namespace gpuprof::generator {

// The kinds of findings that TruthOf knows.
inline constexpr const char* kKnownFindings[] = {"failed_calls", "pageable_*", "um_*", "leak",
                                                 "allocation_in_loop"};

// Under Each, the least and the greatest value of any instance, and for a launch's shape, of any
// kernel. Otherwise the two are the same.
struct Truth {
  Interval least;
  Interval greatest;
  bool past_edge = false;  // an instance reaches past the recording, so no trace can decide all
};

// Nothing if the metric may have no value, as a maximum of no records has none.
std::optional<Truth> TruthOf(const Query& query, const Ledger& ledger, const Placement& placement);

}  // namespace gpuprof::generator
