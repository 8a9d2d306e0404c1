// The true value of a metric, worked out from a ledger alone.
#pragma once

#include <optional>

#include "tests/generator/placement.h"

namespace gpuprof::generator {

using internal::Query;

// Under Each, the least and the greatest value of any instance. Otherwise the two are the same.
struct Truth {
  Interval least;
  Interval greatest;
  bool past_edge = false;  // an instance reaches past the recording, so no trace can decide all
};

// Nothing if the metric may have no value, as a maximum of no records has none. A name matches
// exactly, or by a last "*".
std::optional<Truth> TruthOf(const Query& query, const Ledger& ledger, const Placement& placement);

}  // namespace gpuprof::generator
