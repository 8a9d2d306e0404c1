// What a measure's function is given and gives back, and the pieces that measures share.
#pragma once

#include <algorithm>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/expect/bounds.h"
#include "lib/expect/matching.h"
#include "lib/expect/measures.h"

namespace gpuprof::impl {

// All that it refers to outlives the Gauge. The sources in the measure's row are known to have
// data, and `matching.coverage` includes them.
struct Inquiry {
  const std::shared_ptr<const Model>& shared_model;
  const Model& model;
  const Query& query;
  const Matching& matching;
};

// A measure that is ready for one query. Under Each it is asked once for every instance, so slow
// preparations belong in the function that makes it. That fails with kInvalidArgument on a mistake,
// and with another code if the trace cannot tell.
struct Gauge {
  // The least and the most that the measure can be, given what is missing or in doubt.
  std::function<Bounds(const HitSet&)> measure;
  // The rest is optional. For the evidence table: a record's own value, in words.
  std::function<std::string(const Hit&)> describe{};
  // A record alone has a value to hold against the bound, so the table shows those that decided.
  bool judges_records = false;
  // Whole lines, in place of that table.
  std::function<std::string(const HitSet&)> evidence{};
  std::vector<std::string> remarks{};  // for the reader of any verdict
  // `measure` reads only a set's Totals, so the set need not be filled, which may take long.
  bool reads_totals = false;
};

// The hits that are sure to belong, or all that may.
enum class Taken { kSure, kAll };

template <class F>
void ForEachHit(const HitSet& set, Taken taken, F fn) {
  for (const Hit& hit : set.hits) {
    if (taken == Taken::kAll || hit.sure()) fn(hit);
  }
}

// Nothing if there are no hits.
template <class F>
std::optional<double> MostOf(const HitSet& set, Taken taken, F amount) {
  std::optional<double> most;
  ForEachHit(set, taken, [&](const Hit& hit) {
    most = std::max(most.value_or(-kInfinity), static_cast<double>(amount(hit)));
  });
  return most;
}

// What keeps a set's hits from giving an exact value.
struct Flaws {
  // `uses` has kHasTime or kHasBytes if the measure reads those of each record.
  Flaws(const Query& query, const HitSet& set, const HitTotals& totals, const Assessment& coverage,
        unsigned uses);
  Flaws(const Model& model, const Query& query, const HitSet& set, const Assessment& coverage,
        unsigned uses)
      : Flaws(query, set, set.Totals(model), coverage, uses) {}
  Flaws(const Inquiry& inquiry, const HitSet& set, unsigned uses)
      : Flaws(inquiry.model, inquiry.query, set, inquiry.matching.coverage, uses) {}

  void Add(const std::string& sentence);
  // No bounds at all, for the reasons so far; or, if there are none, because no record matches.
  [[nodiscard]] Bounds Undefined() const;

  bool doubtful = false;    // some hits may not belong
  bool open_ended = false;  // records may be missing, or lack what the measure reads
  bool unusable = false;    // not even those that are there can be trusted
  std::string text;         // why, apart from coverage

 private:
  bool explained_by_coverage_ = false;
};

// For a measure that further records can only raise. `measure` takes a Taken, and gives nothing if
// it has no value for no records.
template <class F>
Bounds RisingBounds(const Flaws& flaws, F measure) {
  if (flaws.unusable) return flaws.Undefined();
  const std::optional<double> sure = measure(Taken::kSure);
  const std::optional<double> all = flaws.doubtful ? measure(Taken::kAll) : sure;
  if (!sure || !all) return flaws.Undefined();
  Bounds bounds{*sure, *all, true, flaws.text};
  if (flaws.open_ended) bounds.high = kInfinity;
  bounds.only_rises = true;
  return bounds;
}

}  // namespace gpuprof::impl
