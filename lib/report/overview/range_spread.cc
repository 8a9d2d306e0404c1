#include "lib/report/overview/range_spread.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/intervals.h"
#include "lib/analyze/provenance.h"
#include "lib/analyze/repeated_ranges.h"
#include "lib/report/overview/time_set.h"
#include "lib/report/overview/wording.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kMostRangesShown = 5;
constexpr std::size_t kMostOutliersNamed = 3;
constexpr double kLeastShareShown = 0.05;

struct RangeInstance {
  const RangeEvent* range;
  std::size_t number;  // from 1
  bool warm_up;
  std::int64_t kernels = 0;
  BusyTime gpu{};

  // A range that only queues work is over at once, and then its time on the GPU is what it takes.
  [[nodiscard]] std::int64_t ns() const { return std::max(range->duration(), gpu.span()); }
};
using RangeInstances = std::vector<RangeInstance>;

RangeInstances SelectedInstances(const Selection& selection, const Process& process,
                                 const RepeatedRange& repeated) {
  Selection::Tester tester(selection, process);
  RangeInstances instances;
  for (std::size_t i = 0; i < repeated.instances.size(); ++i) {
    if (tester.Test(Kind::kRange, *repeated.instances[i]) == Match::kYes)
      instances.push_back({repeated.instances[i], i + 1, i < repeated.warm_up});
  }
  return instances;
}

void AddLaunchedWork(const Selection& devices, const Process& process, RangeInstances& instances) {
  CallFinder calls(process.calls);
  devices.ForEachWork(process, [&](Kind kind, const Event& work) {
    const Event* call = calls.Find(work.correlation);
    if (call == nullptr && !process.calls.empty()) return;
    const std::int64_t launched = call != nullptr ? call->start : work.start;
    const auto after = std::partition_point(
        instances.begin(), instances.end(),
        [&](const RangeInstance& instance) { return instance.range->start <= launched; });
    if (after == instances.begin() || launched >= (after - 1)->range->end) return;
    if (kind == Kind::kKernel) ++(after - 1)->kernels;
    if (work.timed()) (after - 1)->gpu.Add(work.start, work.end);
  });
}

std::string ListInstances(const RangeInstances& instances) {
  std::vector<std::string> texts;
  for (const RangeInstance& instance : instances) {
    if (texts.size() == kMostOutliersNamed) break;
    texts.push_back(absl::StrCat("#", instance.number, " (", TimeText(instance.ns()), ")"));
  }
  const std::size_t rest = instances.size() - texts.size();
  return absl::StrJoin(texts, ", ") + (rest > 0 ? absl::StrCat(" and ", rest, " more") : "");
}

// Half as long again as the median, and far beyond the middle half's spread. The slowest first.
RangeInstances TakeOutliers(RangeInstances& sorted) {
  const auto quartile = [&](std::size_t n) { return sorted[(sorted.size() - 1) * n / 4].ns(); };
  const double fence = std::max(
      1.5 * static_cast<double>(quartile(2)),
      static_cast<double>(quartile(3)) + 3 * static_cast<double>(quartile(3) - quartile(1)));
  RangeInstances outliers;
  for (; static_cast<double>(sorted.back().ns()) > fence; sorted.pop_back())
    outliers.push_back(sorted.back());
  return outliers;
}

std::string DescribeInstances(const std::string& name, RangeInstances usual, bool all_work) {
  const std::size_t count = usual.size();
  auto warm = std::find_if(usual.begin(), usual.end(),
                           [](const RangeInstance& instance) { return !instance.warm_up; });
  if (warm == usual.end()) warm = usual.begin();  // a filter chose the warm-up alone
  RangeInstances warm_up(usual.begin(), warm);
  usual.erase(usual.begin(), warm);
  std::sort(usual.begin(), usual.end(), [](const RangeInstance& a, const RangeInstance& b) {
    return std::pair(a.ns(), b.number) < std::pair(b.ns(), a.number);
  });
  const RangeInstance typical = usual[(usual.size() - 1) / 2];
  const RangeInstances outliers = TakeOutliers(usual);
  // The host may have been slow while the GPU set the pace.
  const auto hardly_slower = [&](const RangeInstance& instance) {
    return instance.ns() < typical.ns() + typical.ns() / 4;
  };
  warm_up.erase(std::remove_if(warm_up.begin(), warm_up.end(), hardly_slower), warm_up.end());

  std::string text = absl::StrCat(Quoted(name), ", ", Counted(count, "time"), ": typically ",
                                  TimeText(typical.ns()));
  if (all_work) {
    absl::StrAppend(&text, " (", CountText(typical.kernels, "kernel"), ", GPU busy ",
                    TimeText(typical.gpu.busy()), ")");
  }
  absl::StrAppend(&text, ", spread ", TimeText(usual.front().ns()), " to ",
                  TimeText(usual.back().ns()));
  if (warm_up.empty() && outliers.empty()) return text + ", no outliers.";
  text += ". Outliers: ";
  if (!warm_up.empty())
    absl::StrAppend(&text, "warm-up ", ListInstances(warm_up), outliers.empty() ? "" : "; then ");
  return absl::StrCat(text, ListInstances(outliers), ".");
}

}  // namespace

std::vector<std::string> DescribeRepeatedRanges(const Selection& selection,
                                                const Selection& devices, const Process& process) {
  const bool all_work = HasEveryRecord(process, kGpuWork) &&
                        StateOf(process, Bit(Source::kAttribution)) == CoverageState::kComplete;
  std::vector<std::string> texts;
  std::vector<TimeSet::Span> spans;
  TimeSet shown;
  for (const RepeatedRange& repeated : RepeatedRangesOf(selection.model(), process)) {
    if (texts.size() == kMostRangesShown) break;
    if (repeated.share < kLeastShareShown && (!texts.empty() || !selection.filtered())) break;
    RangeInstances instances = SelectedInstances(selection, process, repeated);
    // What lies inside or around a range that is shown is range_tree's to tell.
    const auto overlaps = [&](const RangeInstance& instance) {
      return shown.Between(instance.range->start, instance.range->end) > 0;
    };
    if (instances.size() < 2 || std::any_of(instances.begin(), instances.end(), overlaps)) continue;
    AddLaunchedWork(devices, process, instances);

    for (const RangeInstance& instance : instances)
      spans.emplace_back(instance.range->start, instance.range->end);
    shown = TimeSet(spans);
    texts.push_back(DescribeInstances(repeated.name, std::move(instances), all_work));
  }
  return texts;
}

}  // namespace gpuprof::impl
