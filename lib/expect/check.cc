// Check and Measure, on a trace.

#include <gpuprof/expect.h>

#include <cmath>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>

#include "absl/strings/str_cat.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/expect/evidence.h"
#include "lib/expect/judge.h"
#include "lib/expect/read_query.h"

namespace gpuprof {
namespace impl {
namespace {

// How far a value is on the wrong side of the bound; the larger, the worse.
double Badness(const Bounds& bounds, const Claim& claim) {
  const double least = bounds.values.empty() ? bounds.low : bounds.values.front();
  const double most = bounds.values.empty() ? bounds.low : bounds.values.back();
  if (claim.relation == Relation::kLess || claim.relation == Relation::kLessEqual)
    return most - claim.bound;
  if (claim.relation == Relation::kGreater || claim.relation == Relation::kGreaterEqual)
    return claim.bound - least;
  return std::fabs(least - claim.bound);
}

// The part of a reading that comes off worst.
struct WorstPart {
  std::size_t index = 0;
  Truth truth = Truth::kUnknown;
  std::size_t broken = 0;  // how many parts break the bound
};

WorstPart WorstOf(const Reading& reading, const Claim& claim) {
  WorstPart worst;
  for (std::size_t i = 0; i < reading.parts.size(); ++i) {
    const Bounds& bounds = reading.parts[i].bounds;
    const Truth truth = Compare(bounds, claim.relation, claim.bound);
    if (truth == Truth::kFalse) ++worst.broken;
    const bool further = Badness(bounds, claim) > Badness(reading.parts[worst.index].bounds, claim);
    if (i == 0 || truth < worst.truth || (truth == worst.truth && further))
      worst = {i, truth, worst.broken};
  }
  return worst;
}

std::string InstanceText(const Model& model, const Reading& reading, const WorstPart& worst) {
  const Reading::Part& part = reading.parts[worst.index];
  if (part.instance == nullptr) return "";
  std::string text =
      absl::StrCat(" in the worst instance, ", InstanceName(model, *part.instance), " (",
                   worst.index + 1, " of ", reading.parts.size(), ", at ",
                   HumanTime(static_cast<double>(part.instance->start - model.origin_ns)));
  if (model.processes.size() > 1) absl::StrAppend(&text, ", ", part.process->Label());
  return absl::StrCat(text, ")",
                      worst.broken > 0 ? absl::StrCat("; ", worst.broken, " broke the bound") : "");
}

Outcome CompareOnTrace(const std::shared_ptr<const Model>& model, const Claim& claim,
                       Truth unremarkable) {
  const Result<Reading> reading = ReadQuery(model, claim.query);
  if (reading.status().code() == StatusCode::kInvalidArgument)
    return {Truth::kUnknown, "", "", reading.status()};
  if (Status sensible = ValidateBound(claim); !sensible.ok())
    return {Truth::kUnknown, "", "", sensible};
  if (!reading.ok()) return {Truth::kUnknown, "unknown", NoteLine(reading.status().ToString())};

  const WorstPart worst = WorstOf(*reading, claim);
  const Bounds* bounds = reading->parts.empty() ? nullptr : &reading->parts[worst.index].bounds;
  Outcome outcome{worst.truth, "unknown"};
  if (reading->instances_missing && outcome.truth == Truth::kTrue) outcome.truth = Truth::kUnknown;
  if (bounds != nullptr) {
    outcome.measured =
        BoundsText(*bounds, DimensionOf(claim.query)) + InstanceText(*model, *reading, worst);
  }
  for (const std::string& remark : reading->remarks) outcome.caution += NoteLine(remark);
  if (outcome.truth == unremarkable) return outcome;
  if (bounds != nullptr && !bounds->exact() && !bounds->doubt.empty())
    outcome.detail = NoteLine(bounds->doubt);
  for (const std::string& note : reading->coverage.notes) outcome.detail += NoteLine(note);
  if (bounds == nullptr) return outcome;
  Reading::Decides decides;
  if (worst.truth != Truth::kUnknown) {
    decides = [&](const Bounds& own) {
      return Compare(own, claim.relation, claim.bound) == worst.truth;
    };
  }
  outcome.detail += reading->evidence(worst.index, decides);
  return outcome;
}

Measured<double> MeasureOnTrace(const Trace& trace, const Query& query) {
  const auto none = [](const std::string& note) {
    return Measured<double>{{}, {}, CoverageState::kUnavailable, note};
  };
  if (query.each || (!query.divisor.empty() && query.divisor[0].each)) {
    return none(
        "A metric with Each has a value for every instance. Use In, or Check it against a bound.");
  }
  const Result<Reading> reading = ReadQuery(ModelOf(trace), query);
  if (!reading.ok()) return none(reading.status().ToString());
  const Bounds bounds = reading->parts.empty() ? UnknownBounds() : reading->parts[0].bounds;
  Measured<double> measured{{}, {}, reading->coverage.state, bounds.doubt};
  if (bounds.defined) measured.at_least = bounds.low;
  if (bounds.exact()) return {bounds.low, bounds.low, measured.state, ""};
  if (bounds.lists_all_values()) {
    measured.note =
        absl::StrCat("It differs between kernels: ", BoundsText(bounds, DimensionOf(query)),
                     ". Name one of them.");
    return measured;
  }
  if (bounds.defined) measured.state = CoverageState::kPartial;
  for (const std::string& note : reading->coverage.notes)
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
