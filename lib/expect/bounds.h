// What is known of a value, and whether that decides a comparison.
#pragma once

#include <gpuprof/verdict.h>

#include <limits>
#include <string>

#include "lib/expect/matching.h"

namespace gpuprof::impl {

using internal::Truth;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Bounds {
  double low = 0;
  double high = kInfinity;
  bool defined = true;  // false for the median of nothing, and the like
  std::string doubt{};  // why low < high, apart from coverage

  [[nodiscard]] bool exact() const { return defined && low == high; }
};

Bounds MeasureHits(const Model& model, const Query& query, const HitSet& set,
                   const Assessment& coverage);

// True or false only if it is so for every value within the bounds.
Truth Compare(const Bounds& bounds, Relation relation, double bound);

}  // namespace gpuprof::impl
