// What is known of a value, and whether that decides a comparison.
#pragma once

#include <gpuprof/verdict.h>

#include <limits>
#include <string>
#include <utility>
#include <vector>

#include "lib/expect/vocabulary.h"

namespace gpuprof::impl {

using internal::Truth;

inline constexpr double kInfinity = std::numeric_limits<double>::infinity();

struct Bounds {
  double low = 0;
  double high = kInfinity;
  bool defined = true;      // false for the median of nothing, and the like
  std::string doubt{};      // why low < high, apart from coverage
  bool only_rises = false;  // further records could not lower it
  // For a measure that has a value for each record, all of which must meet the bound: those that
  // surely occur, in order. `low` and `high` then enclose all that may.
  std::vector<double> values{};

  [[nodiscard]] bool exact() const { return defined && low == high; }
  [[nodiscard]] bool lists_all_values() const {
    return !values.empty() && doubt.empty() && high < kInfinity;
  }
};

inline Bounds UnknownBounds(std::string doubt = {}) {
  return {0, kInfinity, false, std::move(doubt)};
}

// Of values that are not negative. It is unknown if the divisor may be 0.
Bounds Quotient(const Bounds& dividend, const Bounds& divisor);

// The share of a whole that is of some sort, such as busy time. Any part of the amounts in doubt
// may be in the whole.
struct ShareTally {
  double sure_yes = 0, sure_no = 0;
  double doubtful_yes = 0, doubtful_no = 0;

  // Both need a sure amount above 0.
  [[nodiscard]] double least() const { return sure_yes / (sure_yes + sure_no + doubtful_no); }
  [[nodiscard]] double most() const {
    return (sure_yes + doubtful_yes) / (sure_yes + doubtful_yes + sure_no);
  }
};

// True or false only if it is so for every value within the bounds.
Truth Compare(const Bounds& bounds, Relation relation, double bound);

// "3", "at least 3" or "unknown".
std::string BoundsText(const Bounds& bounds, Dimension dimension);

}  // namespace gpuprof::impl
