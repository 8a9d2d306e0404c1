#include <gpuprof/timing.h>

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "lib/base/guard.h"
#include "lib/expect/judge.h"

namespace gpuprof {
namespace impl {
namespace {

constexpr double kConfidence = 0.99;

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

Outcome CompareOnTiming(const Timing& timing, const Claim& claim) {
  const auto mistake = [](const std::string& cause, const char* remedy) {
    return Outcome{Truth::kUnknown, "", "", {StatusCode::kInvalidArgument, cause, remedy}};
  };
  if (claim.query.subject != Subject::kTiming)
    return mistake(TextOf(claim.query) + " is a measure of a Trace, not of a Timing.",
                   "Use GpuTime() or TimeRatio().");
  if (!timing.status.ok()) return {Truth::kUnknown, "unknown", NoteLine(timing.status.ToString())};
  std::vector<double> values = timing.runs_ns;
  if (claim.query.quantity == Quantity::kTimeRatio) {
    if (timing.baseline_ns.size() != values.size())
      return mistake("TimeRatio() needs a baseline run for each run.", "Use Compare.");
    for (std::size_t i = 0; i < values.size(); ++i) values[i] /= timing.baseline_ns[i];
  }
  if (!std::all_of(values.begin(), values.end(),
                   [](double value) { return std::isfinite(value) && value > 0; })) {
    return {Truth::kUnknown, "unknown",
            NoteLine("A run launched no GPU work, so there is nothing to time.")};
  }
  const std::size_t k = OrderOfInterval(values.size());
  if (k == 0)
    return {Truth::kUnknown, "unknown",
            NoteLine(absl::StrCat(values.size(),
                                  " runs are too few for an interval. Ask for at least 8."))};
  std::sort(values.begin(), values.end());
  const Bounds bounds{values[k - 1], values[values.size() - k]};
  const Dimension dimension = SpecOf(claim.query.quantity).dimension;
  Outcome outcome{
      Compare(bounds, claim.relation, claim.bound),
      absl::StrCat(
          ValueText((values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2, dimension),
          ", and with 99% confidence between ", ValueText(bounds.low, dimension), " and ",
          ValueText(bounds.high, dimension), ", from ", values.size(), " runs")};
  if (outcome.truth == Truth::kUnknown)
    outcome.detail = NoteLine(
        "The bound lies within the noise. Ask for more runs, time longer work, or leave more "
        "margin.");
  return outcome;
}

}  // namespace
}  // namespace impl

Verdict Check(const Timing& timing, const Expectation& expectation) {
  return impl::Judge(
      internal::Access::Data(expectation),
      [&](const impl::Claim& claim, impl::Truth) { return impl::CompareOnTiming(timing, claim); });
}

Status internal::AddGpuTime(const Trace& trace, std::vector<double>* times) {
  using namespace impl;  // NOLINT(google-build-using-namespace)
  return Guarded([&]() -> Status {
    if (!trace.status().ok()) return trace.status();
    const Selection all = *Selection::Make(trace, {});
    const Assessment work = Assess(all.model(), kGpuWork);
    if (work.state != CoverageState::kComplete)
      return {StatusCode::kFailedPrecondition, "A run was not recorded whole.", work.notes.front()};
    BusyTime time;
    for (const Process& process : all.model().processes) {
      all.ForEachWork(process, [&](Kind, const Event& event) { time.Add(event.start, event.end); });
    }
    if (times != nullptr) times->push_back(static_cast<double>(time.busy()));
    return {};
  });
}

}  // namespace gpuprof
