// Finds the records that a query selects.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "lib/analyze/assessment.h"
#include "lib/analyze/selection.h"
#include "lib/expect/hit.h"
#include "lib/expect/instance_hits.h"
#include "lib/expect/vocabulary.h"

namespace gpuprof::impl {

// The hits of the whole trace, or with Each those of one instance of the range.
struct HitSet {
  const Process* process = nullptr;
  const RangeEvent* instance = nullptr;
  // By process, and within one by start. An instance's set has them only once it is Filled.
  std::vector<Hit> hits;
  std::string unseen{};                  // if the measure may be higher than the hits show: why
  const InstanceHits* source = nullptr;  // of an instance
  std::size_t place_in_source = 0;

  // Itself if it has its hits, or else a copy with them, which is made in `room`.
  const HitSet& Filled(HitSet& room) const;
  // Filled or not.
  [[nodiscard]] HitTotals Totals(const Model& model) const;
};

struct Matching {
  std::vector<HitSet> sets;
  Assessment coverage;
  bool instances_missing = false;      // Each may not have seen them all
  std::vector<std::string> remarks{};  // what the reader of any verdict should know
  std::vector<std::shared_ptr<const InstanceHits>> sources{};  // of the sets

  // Of all the sets, filled or not, in no order.
  [[nodiscard]] bool AnyHit(absl::FunctionRef<bool(const Hit&)> predicate) const;
  void ForEachHit(absl::FunctionRef<void(const Hit&)> fn) const;
};

// About all the instances together.
Query WithoutEach(Query query);

// The query must be valid. Fails with kInvalidArgument on a name that never occurred, and with
// another code if the trace cannot tell.
Result<Matching> FindMatches(const std::shared_ptr<const Model>& model, const Query& query);

}  // namespace gpuprof::impl
