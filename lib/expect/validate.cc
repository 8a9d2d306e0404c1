// The mistakes that an expectation can have whatever the trace.

#include <string>

#include "absl/strings/str_cat.h"
#include "lib/analyze/instances.h"
#include "lib/expect/vocabulary.h"

namespace gpuprof::impl {
namespace {

Status Mistake(const std::string& cause, const std::string& remedy) {
  return {StatusCode::kInvalidArgument, cause, remedy};
}

bool SubjectLacks(const Query& query, unsigned needs) {
  return (SpecOf(query.subject).properties & needs) != needs;
}

Status SubjectHasNo(const Query& query, const std::string& what, const std::string& remedy) {
  return Mistake(absl::StrCat(SpecOf(query.subject).word, "() has no ", what, "."), remedy);
}

Status ValidateNarrowings(const Query& query) {
  const internal::Criteria& criteria = query.criteria;
  if (criteria.memory && SubjectLacks(query, kHasMemory)) {
    return SubjectHasNo(
        query, "Of()",
        "Only allocations, migrations and faults are recorded with their addresses.");
  }
  if (criteria.device && SubjectLacks(query, kHasDevice) && !MeasuresWorkOfRanges(query))
    return SubjectHasNo(query, "OnDevice()", "It happens on the host.");
  if (criteria.stream && SubjectLacks(query, kHasStream))
    return SubjectHasNo(query, "OnStream()", "Only kernels, copies and memsets have a stream.");
  if (query.unfreed && query.subject != Subject::kAllocations)
    return SubjectHasNo(query, "Unfreed()", "Use it on Allocations().");
  if (query.failed && query.subject != Subject::kApiCalls)
    return SubjectHasNo(query, "Failed()", "Use it on ApiCalls().");
  if (query.each && query.subject == Subject::kFindings)
    return SubjectHasNo(query, "Each()", "A finding is about many instances at once. Use In.");
  const bool migratable =
      query.direction >= Direction::kHostToDevice && query.direction <= Direction::kDeviceToDevice;
  if (query.subject == Subject::kMigrations && query.direction && !migratable) {
    return SubjectHasNo(query, "such direction",
                        "Give kHostToDevice, kDeviceToHost or kDeviceToDevice.");
  }
  return ValidateInstances(criteria);
}

Status ValidateOverlap(const Query& query) {
  if (query.records.empty())
    return Mistake("OverlapWith() needs other records.", "Write OverlapWith(Kernels()).");
  const Query& others = query.records.front();
  if (SubjectLacks(others, kHasTime))
    return SubjectHasNo(others, "time to overlap with", "Use kernels, copies, calls or ranges.");
  if (others.each) {
    return Mistake("The records inside OverlapWith() cannot have Each.",
                   "Put it before OverlapWith, and use In inside.");
  }
  return ValidateNarrowings(others);
}

Status ValidateMeasure(const Query& query) {
  const QuantitySpec& measure = SpecOf(query.quantity);
  if (SubjectLacks(query, measure.needs)) {
    std::string others;
    for (const QuantitySpec& quantity : Quantities()) {
      if (!SubjectLacks(query, quantity.needs))
        absl::StrAppend(&others, others.empty() ? "" : ", ", quantity.word, "()");
    }
    return SubjectHasNo(query, absl::StrCat(measure.word, "()"), "It has " + others + ".");
  }
  // A percentile between 0 and 1 is far more likely a fraction by mistake.
  const bool is_percent = query.number == 0 || (query.number >= 1 && query.number <= 100);
  if (query.quantity == Quantity::kPercentileTime && !is_percent) {
    return Mistake("PercentileTime() takes 0, or a number from 1 to 100.",
                   "For the 99th percentile, write 99.");
  }
  return query.quantity == Quantity::kOverlap ? ValidateOverlap(query) : Status();
}

Status ValidateDivisor(const Query& query) {
  const Query& divisor = query.divisor.front();
  if (query.divisor.size() > 1 || !divisor.divisor.empty())
    return Mistake("A ratio cannot be part of another.", "Divide one measure by one other.");
  if (query.subject == Subject::kTiming || divisor.subject == Subject::kTiming)
    return Mistake("The measures of a Timing cannot be divided.", "Use Compare and TimeRatio().");
  if (query.each && divisor.each && query.each != divisor.each) {
    return Mistake("The two sides of a ratio have Each of different ranges.",
                   "Name the same range, or use In on one side.");
  }
  return Validate(divisor);
}

}  // namespace

Status Validate(const Query& query) {
  if (Status valid = ValidateMeasure(query); !valid.ok()) return valid;
  if (Status valid = ValidateNarrowings(query); !valid.ok()) return valid;
  return query.divisor.empty() ? Status() : ValidateDivisor(query);
}

Status ValidateBound(const Claim& claim) {
  // Even four bytes, or four FLOPs, are done faster than this.
  constexpr double kLeastSensibleRate = 100'000;
  const Dimension dimension = DimensionOf(claim.query);
  const std::string word = SpecOf(claim.query.quantity).word;
  if (dimension == Dimension::kFraction && !(claim.bound >= 0 && claim.bound <= 1))
    return Mistake(word + "() is a fraction from 0 to 1.", "For 50%, write 0.5.");
  const bool too_slow = claim.bound > 0 && claim.bound < kLeastSensibleRate;
  if (dimension == Dimension::kByteRate && too_slow)
    return Mistake(word + "() is in bytes per second.", "For 20 GB/s, write 20_GBps.");
  if (dimension == Dimension::kFlopRate && too_slow)
    return Mistake(word + "() is in FLOPs per second.", "For 500 GFLOP/s, write 500_GFLOPS.");
  return {};
}

}  // namespace gpuprof::impl
