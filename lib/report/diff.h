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

struct CompareOptions {
  // Without one, nothing is a regression, and nothing is inconclusive.
  std::optional<double> threshold_percent{};
  // Ignores a change that is smaller than this share of the selected time.
  std::optional<double> floor_percent{};
  bool counts_only = false;  // compares counts and sizes, and no times
  bool all = false;          // lists every change, and not only those that matter
  Filter filter{};
};

// Fails on a mistake in the options, such as a range that a trace lacks.
Result<Comparison> CompareTraces(const Trace& before, const Trace& after,
                                 const CompareOptions& options);

}  // namespace gpuprof::impl
