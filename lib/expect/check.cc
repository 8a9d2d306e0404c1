// Check and Measure, on a trace.

#include <gpuprof/expect.h>

#include <cmath>

#include "absl/strings/str_cat.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/expect/evidence.h"
#include "lib/expect/judge.h"

namespace gpuprof {
namespace impl {
namespace {

Result<Matching> MatchesOrError(const std::shared_ptr<const Model>& model, const Query& query) {
  if (query.subject != Subject::kTiming) return FindMatches(model, query);
  return Status(StatusCode::kInvalidArgument,
                TextOf(query) + " is a measure of a Timing, not of a Trace.",
                "Check the result of Repeat or Compare, or use BusyTime().");
}

std::string BoundsText(const Bounds& bounds, Dimension dimension) {
  if (!bounds.defined) return "unknown";
  if (bounds.exact()) return ValueText(bounds.low, dimension);
  if (bounds.high == kInfinity) return "at least " + ValueText(bounds.low, dimension);
  return absl::StrCat("between ", ValueText(bounds.low, dimension), " and ",
                      ValueText(bounds.high, dimension));
}

// How far a value is on the wrong side of the bound; the larger, the worse.
double Badness(const Bounds& bounds, const Claim& claim) {
  if (claim.relation == Relation::kLess || claim.relation == Relation::kLessEqual)
    return bounds.low - claim.bound;
  if (claim.relation == Relation::kGreater || claim.relation == Relation::kGreaterEqual)
    return claim.bound - bounds.low;
  return std::fabs(bounds.low - claim.bound);
}

std::string InstanceText(const Model& model, const Matching& matching, const HitSet& set,
                         std::size_t broken) {
  const RangeEvent& range = *set.instance;
  std::string text = absl::StrCat(" in the worst instance, ", Quoted(model.RangeName(range)));
  if ((model.ShapeOf(range).flags & kRangeNumbered) != 0)
    absl::StrAppend(&text, " number ", range.number);
  absl::StrAppend(&text, " (", &set - matching.sets.data() + 1, " of ", matching.sets.size(),
                  ", at ", HumanTime(static_cast<double>(range.start - model.origin_ns)));
  if (model.processes.size() > 1) absl::StrAppend(&text, ", ", set.process->Label());
  return absl::StrCat(text, ")", broken > 0 ? absl::StrCat("; ", broken, " broke the bound") : "");
}

// When too little matched, what did run is the clue.
std::string WhatElseRan(const std::shared_ptr<const Model>& model, Query query) {
  if (query.name.value_or("*") == "*" && !query.direction) return "";
  query.name = "*";
  query.direction.reset();
  if (query.each) query.criteria.in.push_back(*std::exchange(query.each, std::nullopt));
  const Result<Matching> wider = FindMatches(model, query);
  const std::string table =
      wider.ok() && !wider->sets.empty() ? EvidenceTable(*model, query, wider->sets[0]) : "";
  return table.empty() ? ""
                       : absl::StrCat("  Nothing matches. ", SpecOf(query.subject).word,
                                      "() there are:\n", table);
}

// A range that reaches past the recording may have launched more.
Bounds WidenedForCutInstance(const Bounds& bounds, Quantity quantity) {
  const bool may_fall = quantity == Quantity::kOccupancy || quantity == Quantity::kMedianTime;
  return {may_fall ? 0 : bounds.low, kInfinity, true,
          "This instance reaches past an edge of the recording."};
}

Outcome CompareOnTrace(const std::shared_ptr<const Model>& model, const Claim& claim,
                       Truth unremarkable) {
  const Query& query = claim.query;
  if (query.quantity == Quantity::kOccupancy && !(claim.bound >= 0 && claim.bound <= 1)) {
    return {Truth::kUnknown, "", "",
            Status(StatusCode::kInvalidArgument, "Occupancy() is a fraction from 0 to 1.",
                   "For 50%, write 0.5.")};
  }
  const Result<Matching> matching = MatchesOrError(model, query);
  if (matching.status().code() == StatusCode::kInvalidArgument)
    return {Truth::kUnknown, "", "", matching.status()};
  if (!matching.ok()) return {Truth::kUnknown, "unknown", NoteLine(matching.status().ToString())};

  Outcome outcome{Truth::kUnknown, "unknown"};
  const HitSet* worst = nullptr;
  Bounds worst_bounds;
  std::size_t broken = 0;
  for (const HitSet& set : matching->sets) {
    Bounds bounds = MeasureHits(*model, query, set, matching->coverage);
    if (set.instance != nullptr && set.instance->cut && bounds.defined)
      bounds = WidenedForCutInstance(bounds, query.quantity);
    const Truth truth = Compare(bounds, claim.relation, claim.bound);
    if (truth == Truth::kFalse) ++broken;
    const bool worse =
        worst == nullptr || truth < outcome.truth ||
        (truth == outcome.truth && Badness(bounds, claim) > Badness(worst_bounds, claim));
    if (!worse) continue;
    worst = &set;
    worst_bounds = std::move(bounds);
    outcome.truth = truth;
  }
  if (matching->instances_missing && outcome.truth == Truth::kTrue) outcome.truth = Truth::kUnknown;
  if (worst != nullptr) {
    outcome.measured = BoundsText(worst_bounds, SpecOf(query.quantity).dimension) +
                       (query.each ? InstanceText(*model, *matching, *worst, broken) : "");
  }
  for (const std::string& remark : matching->remarks) outcome.caution += NoteLine(remark);
  if (outcome.truth == unremarkable) return outcome;
  if (!worst_bounds.doubt.empty()) outcome.detail = NoteLine(worst_bounds.doubt);
  for (const std::string& note : matching->coverage.notes) outcome.detail += NoteLine(note);
  if (worst != nullptr)
    outcome.detail +=
        worst->hits.empty() ? WhatElseRan(model, query) : EvidenceTable(*model, query, *worst);
  return outcome;
}

Measured<double> MeasureOnTrace(const Trace& trace, const Query& query) {
  const std::shared_ptr<const Model> model = ModelOf(trace);
  if (query.each)
    return {
        {},
        {},
        CoverageState::kUnavailable,
        "A metric with Each has a value for every instance. Use In, or Check it against a bound."};
  const Result<Matching> matching = MatchesOrError(model, query);
  if (!matching.ok()) return {{}, {}, CoverageState::kUnavailable, matching.status().ToString()};
  const Bounds bounds = matching->sets.empty()
                            ? Bounds{0, kInfinity, false}
                            : MeasureHits(*model, query, matching->sets[0], matching->coverage);
  Measured<double> measured{{}, {}, matching->coverage.state, bounds.doubt};
  if (bounds.defined) measured.at_least = bounds.low;
  if (bounds.exact()) return {bounds.low, bounds.low, measured.state, ""};
  if (bounds.defined) measured.state = CoverageState::kPartial;
  for (const std::string& note : matching->coverage.notes)
    absl::StrAppend(&measured.note, measured.note.empty() ? "" : " ", note);
  return measured;
}

}  // namespace
}  // namespace impl

Verdict Check(const Trace& trace, const Expectation& expectation) {
  return impl::Judge(internal::Access::Data(expectation),
                     [&](const impl::Claim& claim, impl::Truth unremarkable) {
                       return impl::CompareOnTrace(impl::ModelOf(trace), claim, unremarkable);
                     });
}

Measured<double> internal::MeasureQuery(const Trace& trace, const Query& query) {
  return impl::Guarded(
      [&] { return impl::MeasureOnTrace(trace, query); },
      [](const Status& failure) {
        return Measured<double>{{}, {}, CoverageState::kUnavailable, failure.ToString()};
      });
}

}  // namespace gpuprof
