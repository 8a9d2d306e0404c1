// Check, on a Timing.

#include <gpuprof/timing.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/expect/judge.h"

namespace gpuprof {
namespace impl {
namespace {

constexpr double kConfidence = 0.99;
// Wall time has moved only if its whole interval is this far from a ratio of 1. Less is the noise
// of the host.
constexpr double kLeastWallTimeChange = 0.02;

// Where a Timing holds each of its measures.
struct TimedSeries {
  Quantity quantity;
  std::vector<double> Timing::*runs;
  std::vector<double> Timing::*baseline;  // for a ratio
};
constexpr TimedSeries kTimedSeries[] = {
    {Quantity::kGpuTime, &Timing::runs_ns, nullptr},
    {Quantity::kTimeRatio, &Timing::runs_ns, &Timing::baseline_ns},
    {Quantity::kGpuSpan, &Timing::span_ns, nullptr},
    {Quantity::kGpuSpanRatio, &Timing::span_ns, &Timing::baseline_span_ns},
    {Quantity::kWallTime, &Timing::wall_ns, nullptr},
    {Quantity::kWallTimeRatio, &Timing::wall_ns, &Timing::baseline_wall_ns},
};

struct MedianEstimate {
  double median = 0;
  Bounds interval;
  std::size_t runs = 0;
};

// The median lies between the kth smallest and kth largest of n values unless fewer than k fall on
// one side of it, which is a binomial tail. That holds for any distribution. Returns 0 if n is too
// small.
std::size_t OrderOfInterval(std::size_t count) {
  const auto n = static_cast<double>(count);
  double log_term = -n * std::log(2.0);
  double tail = std::exp(log_term);
  std::size_t k = 0;
  for (; tail <= (1 - kConfidence) / 2; ++k) {
    log_term += std::log((n - static_cast<double>(k)) / static_cast<double>(k + 1));
    tail += std::exp(log_term);
  }
  return k;
}

// One for each run or pair of runs. Fails with kInvalidArgument on a mistake.
Result<std::vector<double>> TimedValues(const Timing& timing, Quantity quantity) {
  const TimedSeries& series =
      *std::find_if(std::begin(kTimedSeries), std::end(kTimedSeries),
                    [&](const TimedSeries& row) { return row.quantity == quantity; });
  const std::string word = absl::StrCat(SpecOf(quantity).word, "()");
  const std::size_t runs = timing.runs_ns.size();
  const bool is_ratio = series.baseline != nullptr;
  if (is_ratio && timing.baseline_ns.size() != runs) {
    return Status(StatusCode::kInvalidArgument, word + " needs a baseline run for each run.",
                  "Use Compare.");
  }
  std::vector<double> values = timing.*series.runs;
  if (values.size() != runs || (is_ratio && (timing.*series.baseline).size() != runs)) {
    return Status(StatusCode::kFailedPrecondition, word + " was not measured in every run.",
                  "Record each run whole, ranges included: set no delay, duration or trigger.");
  }
  for (std::size_t i = 0; is_ratio && i < runs; ++i) values[i] /= (timing.*series.baseline)[i];
  const auto usable = [](double value) { return std::isfinite(value) && value > 0; };
  if (std::all_of(values.begin(), values.end(), usable)) return values;
  return Status(StatusCode::kFailedPrecondition,
                "A run launched no GPU work, so there is nothing to time.");
}

Result<MedianEstimate> EstimateMedian(const Timing& timing, Quantity quantity) {
  Result<std::vector<double>> timed = TimedValues(timing, quantity);
  if (!timed.ok()) return timed.status();
  std::vector<double>& values = *timed;
  const std::size_t runs = values.size();
  const std::size_t k = OrderOfInterval(runs);
  if (k == 0) {
    return Status(StatusCode::kFailedPrecondition,
                  absl::StrCat(runs, " runs are too few for an interval."), "Ask for at least 8.");
  }
  std::sort(values.begin(), values.end());
  MedianEstimate estimate;
  estimate.median = (values[(runs - 1) / 2] + values[runs / 2]) / 2;
  estimate.interval.low = values[k - 1];
  estimate.interval.high = values[runs - k];
  estimate.runs = runs;
  return estimate;
}

// Busy time leaves out launches, waits and migrations, so it can rise while a program gets faster,
// or stay put while it gets slower. Empty if wall time tells the same story.
std::string WallTimeCaution(const Timing& timing, const Claim& claim, Truth verdict) {
  const Result<MedianEstimate> busy = EstimateMedian(timing, Quantity::kTimeRatio);
  const Result<MedianEstimate> wall = EstimateMedian(timing, Quantity::kWallTimeRatio);
  if (!busy.ok() || !wall.ok()) return "";
  const bool fell = wall->interval.high < 1 - kLeastWallTimeChange;
  const bool rose = wall->interval.low > 1 + kLeastWallTimeChange;
  const bool other_way = (fell && busy->median > 1) || (rose && busy->median < 1);
  const Truth by_wall = Compare(wall->interval, claim.relation, claim.bound);
  const bool other_verdict = claim.query.quantity == Quantity::kTimeRatio &&
                             by_wall != Truth::kUnknown && by_wall != verdict;
  if (!other_way && !other_verdict) return "";
  return NoteLine(absl::StrCat(
      other_way ? "Wall time moved the other way" : "Wall time would give another verdict",
      ": WallTimeRatio() is ", ValueText(wall->median, Dimension::kFraction), ", and TimeRatio() ",
      ValueText(busy->median, Dimension::kFraction),
      ". GPU time leaves out launches, waits and migrations. To judge by the clock, bound "
      "WallTimeRatio()."));
}

Outcome CompareOnTiming(const Timing& timing, const Claim& claim) {
  const Quantity quantity = claim.query.quantity;
  if (!claim.query.divisor.empty() && claim.query.subject == Subject::kTiming)
    return {Truth::kUnknown, "", "", Validate(claim.query)};
  if (claim.query.subject != Subject::kTiming) {
    return {Truth::kUnknown, "", "",
            Status(StatusCode::kInvalidArgument,
                   TextOf(claim.query) + " is a measure of a Trace, not of a Timing.",
                   "Use GpuTime(), GpuSpan(), WallTime() or one of their ratios.")};
  }
  if (!timing.status.ok()) return {Truth::kUnknown, "unknown", NoteLine(timing.status.ToString())};
  const Result<MedianEstimate> estimate = EstimateMedian(timing, quantity);
  if (estimate.status().code() == StatusCode::kInvalidArgument)
    return {Truth::kUnknown, "", "", estimate.status()};
  if (!estimate.ok()) return {Truth::kUnknown, "unknown", NoteLine(estimate.status().ToString())};

  const auto text = [&](double value) { return ValueText(value, SpecOf(quantity).dimension); };
  Outcome outcome{Compare(estimate->interval, claim.relation, claim.bound),
                  absl::StrCat(text(estimate->median), ", and with 99% confidence between ",
                               text(estimate->interval.low), " and ", text(estimate->interval.high),
                               ", from ", estimate->runs, " runs")};
  if (quantity == Quantity::kGpuTime || quantity == Quantity::kTimeRatio)
    outcome.caution = WallTimeCaution(timing, claim, outcome.truth);
  for (const std::string& note : timing.notes) outcome.caution += NoteLine(note);
  if (outcome.truth == Truth::kUnknown) {
    outcome.detail = NoteLine(
        "The bound lies within the noise. Ask for more runs, time longer work, or leave more "
        "margin.");
  }
  return outcome;
}

}  // namespace
}  // namespace impl

Verdict Check(const Timing& timing, const Expectation& expectation) {
  return impl::Judge(
      internal::Access::Data(expectation),
      [&](const impl::Claim& claim, impl::Truth) { return impl::CompareOnTiming(timing, claim); });
}

}  // namespace gpuprof
