// What changed between two traces, for each kernel and range: `gpuprof diff`.
//
//   gpuprof::DiffOptions options;
//   options.threshold_percent = 10;
//   const auto changes = gpuprof::Diff(before, after, options);
//   if (changes->outcome != gpuprof::Comparison::Outcome::kNoRegression) {
//     std::cerr << changes.status() << '\n' << changes->table;
//   }
#pragma once

#include <gpuprof/filter.h>
#include <gpuprof/status.h>
#include <gpuprof/table.h>
#include <gpuprof/trace.h>
#include <gpuprof/version.h>

#include <optional>

namespace gpuprof {

struct DiffOptions {
  // A count, size or time that grew by more than this is a regression. Without one, nothing is a
  // regression, and nothing is inconclusive.
  std::optional<double> threshold_percent{};
  // Ignores a change that is smaller than this share of the selected time, or than the spread
  // between instances. With one, calls, idle time and wall time are judged too.
  std::optional<double> floor_percent{};
  bool counts_only = false;  // compares counts and sizes, and no times
  bool all = false;          // lists every change, and not only those that matter
  Filter filter{};           // for both traces
};

struct Comparison {
  // It is inconclusive if missing data could hide a regression, and in a failed Result.
  enum class Outcome { kNoRegression, kRegression, kInconclusive };

  Table table;
  Outcome outcome = Outcome::kInconclusive;
};

// Fails on a mistake in the options, such as a range that a trace lacks.
GPUPROF_API Result<Comparison> Diff(const Trace& before, const Trace& after,
                                    const DiffOptions& options = {});

}  // namespace gpuprof
