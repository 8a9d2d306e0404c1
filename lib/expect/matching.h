// Finds the records that a query selects.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "lib/analyze/assessment.h"
#include "lib/analyze/selection.h"
#include "lib/expect/hit.h"
#include "lib/expect/vocabulary.h"

namespace gpuprof::impl {

// The hits of the whole trace, or with Each those of one instance of the range.
struct HitSet {
  const Process* process = nullptr;
  const RangeEvent* instance = nullptr;
  std::vector<Hit> hits;  // by process, and within one by start
  std::string unseen{};   // if the measure may be higher than the hits show: why
};

struct Matching {
  std::vector<HitSet> sets;
  Assessment coverage;
  bool instances_missing = false;      // Each may not have seen them all
  std::vector<std::string> remarks{};  // what the reader of any verdict should know
};

// About all the instances together.
Query WithoutEach(Query query);

// The query must be valid. Fails with kInvalidArgument on a name that never occurred, and with
// another code if the trace cannot tell.
Result<Matching> FindMatches(const std::shared_ptr<const Model>& model, const Query& query);

}  // namespace gpuprof::impl
