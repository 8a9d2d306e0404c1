// What a range's counters say is wrong with it, in words.
#pragma once

#include <string>
#include <vector>

#include "lib/analyze/counter_totals.h"

namespace gpuprof::impl {

struct CounterVerdict {
  std::string label;     // for a table's cell: "scattered stores"
  std::string sentence;  // the evidence and the fix; empty if nothing is wrong
};

// Its faults, or else what bounds it. Empty if the counters that would tell are missing.
std::vector<CounterVerdict> VerdictsOf(const CounterTotals& totals);

}  // namespace gpuprof::impl
