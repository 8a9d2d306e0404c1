// Ranges added up by their path of names, with the GPU work that they launched.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/analyze/selection.h"

namespace gpuprof::impl {

class ReportBuilder;

struct WorkTotals {
  std::int64_t kernels = 0, memory_ops = 0, bytes = 0, ns = 0;

  static WorkTotals Of(const Model& model, Kind kind, const Event& work);
  void Add(const WorkTotals& other);
  [[nodiscard]] std::int64_t operations() const { return kernels + memory_ops; }
};

// All the ranges with one path of names from the root.
struct RangeBranch {
  std::string name;
  std::int64_t level = 0;
  // How many began here. A range that outlasts its parent goes on in another branch, which has
  // none.
  std::int64_t instances = 0;
  std::int64_t total_ns = 0, self_ns = 0;
  WorkTotals work{};  // that of nested ranges included
};

struct RangeTotals {
  std::vector<RangeBranch> branches;  // each before its children, and the longest of those first
  // If asked for: the same, added up by OperatorName, and those with GPU work first.
  std::vector<RangeBranch> operators;
  WorkTotals inside;  // of any range
  WorkTotals outside;
  WorkTotals launch_unknown;
};

RangeTotals RangeTotalsOf(const Selection& selection, bool with_operators = false);
// Once for each call of a report's function. In a slice, it only adds to them, and gives none.
RangeTotals RangeTotalsOf(const ReportBuilder& report, bool with_operators = false);

}  // namespace gpuprof::impl
