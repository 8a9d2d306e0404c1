#include "lib/expect/first_budget.h"

#include <gpuprof/expect.h>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/base/text.h"
#include "lib/expect/narrowed.h"
#include "lib/expect/read_query.h"
#include "lib/report/range_totals.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kMaxBudgetedRanges = 10;

// As globs, by how many operations they launch. Time would choose others from run to run.
std::vector<std::string> RangesThatLaunchMost(const Selection& selection) {
  std::map<std::string, std::int64_t> operations;
  for (const RangeBranch& branch : RangeTotalsOf(selection).branches) {
    if (branch.work.operations() > 0) AddTo(operations[branch.name], branch.work.operations());
  }
  std::vector<std::pair<std::string, std::int64_t>> ranked(operations.begin(), operations.end());
  std::stable_sort(ranked.begin(), ranked.end(),
                   [](const auto& a, const auto& b) { return a.second > b.second; });
  ranked.resize(std::min(ranked.size(), kMaxBudgetedRanges));
  std::vector<std::string> globs;
  globs.reserve(ranked.size());
  for (const auto& [name, count] : ranked)
    globs.push_back(absl::StrReplaceAll(name, {{"\\", "\\\\"}, {"*", "\\*"}, {"?", "\\?"}}));
  return globs;
}

// Each with a bound of 0, which is to be raised. `narrow` is applied to every selection.
template <class F>
std::vector<Expectation> BudgetedMeasures(F narrow) {
  return {narrow(expect::Kernels()).Count() <= 0,
          narrow(expect::Copies()).Count() <= 0,
          narrow(expect::Copies(expect::kHostToDevice)).Bytes() <= 0,
          narrow(expect::Copies(expect::kDeviceToHost)).Bytes() <= 0,
          narrow(expect::Memsets()).Count() <= 0,
          narrow(expect::Syncs()).Count() <= 0,
          narrow(expect::Allocations()).Count() <= 0};
}

// The largest value, over all instances; or why the trace does not say.
Result<double> LargestExactValue(const std::shared_ptr<const Model>& model, const Query& query) {
  const Result<Reading> reading = ReadQuery(model, query);
  if (!reading.ok()) return reading.status();
  const auto inexact = [&](const std::string& doubt) {
    const std::vector<std::string>& notes = reading->coverage.notes;
    return Status(StatusCode::kFailedPrecondition,
                  doubt.empty() ? absl::StrJoin(notes, " ") : doubt);
  };
  if (reading->parts.empty() || reading->instances_missing) return inexact("");
  double largest = 0;
  for (const Reading::Part& part : reading->parts) {
    if (!part.bounds.exact()) return inexact(part.bounds.doubt);
    largest = std::max(largest, part.bounds.low);
  }
  return largest;
}

std::string BudgetLineFor(const std::shared_ptr<const Model>& model, const Expectation& measure) {
  Claim claim = internal::Access::Data(measure);
  const Result<double> largest = LargestExactValue(model, claim.query);
  if (!largest.ok()) {
    return Wrap(
        absl::StrCat(TextOf(claim.query), " is not known exactly. ", largest.status().cause()), 100,
        "# ", "#   ");
  }
  claim.bound = *largest;
  if (claim.bound == 0) claim.relation = Relation::kEqual;
  return TextOf(claim) + "\n";
}

}  // namespace

Result<std::string> FirstBudget(const Trace& trace, const Filter& filter) {
  const std::shared_ptr<const Model> model = ModelOf(trace);
  const Result<Selection> selection = Selection::Make(trace, filter);
  if (!selection.ok()) return selection.status();
  const Assessment work = selection->Coverage(kGpuWork | selection->needs());
  if (work.state != CoverageState::kComplete) {
    return Status(StatusCode::kFailedPrecondition,
                  "The trace is not complete, so no budget was written.",
                  absl::StrJoin(work.notes, " "));
  }
  std::string text =
      "# Bounds that one trace met exactly. Edit them, and keep those that matter.\n";
  const auto add = [&](const std::vector<Expectation>& measures) {
    text += "\n";
    for (const Expectation& measure : measures)
      text += BudgetLineFor(model, Narrowed(measure, filter));
  };
  std::vector<Expectation> totals = BudgetedMeasures([](expect::Records all) { return all; });
  totals.push_back(expect::Allocations().PeakMemory() <= 0);
  add(totals);
  for (const std::string& range : RangesThatLaunchMost(*selection))
    add(BudgetedMeasures([&](const expect::Records& all) { return all.Each(range); }));
  return text;
}

}  // namespace gpuprof::impl
