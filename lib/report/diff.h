// What changed between two traces, for each kernel and range.
#pragma once

#include <gpuprof/summary.h>

#include <optional>

namespace gpuprof::impl {

struct Comparison {
  Table table;
  int regressions = 0;  // that the data proves
  bool complete = true;
};

// Without a threshold, nothing is a regression.
Comparison CompareTraces(const Trace& before, const Trace& after,
                         std::optional<double> threshold_percent);

}  // namespace gpuprof::impl
