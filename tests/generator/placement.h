// Places a ledger's entries in one recording and in its ranges, by the rules of the manual. Where
// threads raced, or the manual leaves it open, the answer is "maybe".
#pragma once

#include <cstddef>
#include <vector>

#include "tests/generator/ledger.h"

namespace gpuprof::generator {

// In this order, so that min is "and" and max is "or".
enum class Fit { kNo, kMaybe, kYes };

struct Placed {
  Entry entry;
  Fit recorded;
  // For each of the ledger's ranges.
  std::vector<Fit> in;
  std::vector<Fit> during;
  Fit unfreed = Fit::kNo;  // an allocation, at the recording's end
};

struct PlacedRange {
  Fit recorded;
  Fit whole;  // inside one window
};

struct Placement {
  std::vector<Placed> entries;      // and then one for each range
  std::vector<PlacedRange> ranges;  // as in the ledger
  std::size_t windows = 0;
};

Placement Place(const Ledger& ledger, const Recording& recording);

}  // namespace gpuprof::generator
