// Finds the records that a query selects.
#pragma once

#include <vector>

#include "lib/analyze/assessment.h"
#include "lib/analyze/selection.h"
#include "lib/expect/vocabulary.h"

namespace gpuprof::impl {

struct Hit {
  const Process* process;
  const Event* event;
  std::int64_t bytes;
  bool sure;  // or it only may belong
};

// The hits of the whole trace, or with Each those of one instance of the range.
struct HitSet {
  const Process* process = nullptr;
  const RangeEvent* instance = nullptr;
  std::vector<Hit> hits;  // by process, and within one by start
};

struct Matching {
  std::vector<HitSet> sets;
  Assessment coverage;
  bool instances_missing = false;  // Each may not have seen them all
};

// Fails with kInvalidArgument on a mistake, and with another code if the trace cannot tell.
Result<Matching> FindMatches(const std::shared_ptr<const Model>& model, const Query& query);

// Says so, with the nearest name, if the query's glob matches nothing in the whole trace.
std::string UnmatchedNameNote(const Model& model, const Query& query);

}  // namespace gpuprof::impl
