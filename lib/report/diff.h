// What changed between two traces, for each kernel and range.
#pragma once

#include <gpuprof/summary.h>

#include <optional>

namespace gpuprof::impl {

struct Comparison {
  enum class Outcome { kNoRegression, kRegression, kInconclusive };

  Table table;
  Outcome outcome = Outcome::kNoRegression;
};

// Without a threshold, nothing is a regression, and nothing is inconclusive.
Comparison CompareTraces(const Trace& before, const Trace& after,
                         std::optional<double> threshold_percent);

}  // namespace gpuprof::impl
