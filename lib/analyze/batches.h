// CUPTI may report the copies of one batch call in a single record.
#pragma once

#include <algorithm>
#include <cstdint>

#include "lib/analyze/call_finder.h"
#include "lib/analyze/call_roles.h"
#include "lib/analyze/provenance.h"

namespace gpuprof::impl {

// How many copies a copy record stands for.
inline std::int64_t CopiesIn(const Shape& copy) { return std::max<std::int64_t>(1, copy.copies); }

inline constexpr char kUncountedBatchNote[] =
    "The trace does not say how many copies a record of a batch call stands for, so the count of "
    "copies is a lower bound. Their bytes are exact. To count them, record again with gpuprof 1.1 "
    "or later.";

// Tells one process's copy records that may stand for more copies than they say.
class UncountedBatches {
 public:
  UncountedBatches(const Model& model, const Process& process)
      : model_(model),
        counted_(FillsFieldsSince11(process)),
        roles_(model),
        calls_(process.calls) {}

  bool Has(const Event& copy) {
    if (counted_ || model_.ShapeOf(copy).copies != 0) return false;
    return roles_.OfSuccessful(calls_.Find(copy.correlation)) == CallRole::kCopiesBatch;
  }

 private:
  const Model& model_;
  bool counted_;
  CallRoles roles_;
  CallFinder calls_;
};

}  // namespace gpuprof::impl
