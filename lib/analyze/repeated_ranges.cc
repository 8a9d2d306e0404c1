#include "lib/analyze/repeated_ranges.h"

#include <algorithm>
#include <cstdint>
#include <string_view>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/samples.h"
#include "lib/base/range_names.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kFewestInstances = 3;
constexpr std::size_t kEnoughForSpread = 5;
constexpr std::size_t kMostLaunchTimes = 1 << 20;
constexpr std::size_t kUsualWarmUp = 5;
constexpr double kWarmUpSlowdown = 1.5;

// When the GPU work was launched, in order. Of a large trace, an even sample.
std::vector<std::int64_t> LaunchTimesOf(const Process& process) {
  const std::size_t all = process.kernels.size() + process.copies.size() + process.memsets.size();
  const std::size_t stride = all / kMostLaunchTimes + 1;
  std::vector<std::int64_t> times;
  for (const Kind kind : kGpuKinds) {
    CallFinder calls(process.calls);
    const Array<Event>& work = process.Of(kind);
    for (std::size_t block = 0; block < work.size(); block += stride) {
      // A fixed stride could fall in step with the program's loop.
      const std::size_t offset = (block * 0x9E3779B97F4A7C15 >> 32) % stride;
      const Event& event = work[std::min(block + offset, work.size() - 1)];
      const Event* call = calls.Find(event.correlation);
      times.push_back(call != nullptr ? call->start : event.start);
    }
  }
  std::sort(times.begin(), times.end());
  return times;
}

double MedianDuration(const std::vector<const RangeEvent*>& instances, std::size_t from,
                      std::size_t to) {
  Samples samples;
  for (std::size_t i = from; i < to; ++i) samples.AddDuration(*instances[i]);
  return samples.Summarize().value_or(Statistics{}).median;
}

// Warm-up is short. Instances that stay slow for longer are a pace of their own.
std::size_t CountWarmUp(const std::vector<const RangeEvent*>& instances) {
  const std::size_t size = instances.size();
  const std::size_t most = std::min(size / 2, std::max(kUsualWarmUp, size / 10));
  const double slow = kWarmUpSlowdown * std::max(MedianDuration(instances, most, 2 * most),
                                                 MedianDuration(instances, size / 2, size));
  std::size_t count = 0;
  while (count<most&& static_cast<double>(instances[count]->duration())> slow) ++count;
  return count;
}

struct RangeTally {
  std::vector<const RangeEvent*> instances;
  std::size_t launches = 0;
  std::size_t launching_instances = 0;
  std::int64_t total_ns = 0;
  bool is_operator = false;
};

// Its instances are different layers' work, and no turns of a loop.
bool IsTorchOperator(std::string_view range) {
  const std::string_view name = OperatorName(range);
  return name != range && (Contains(name, "::") || Contains(name, "Backward"));
}

// In the order in which their names first came.
std::vector<RangeTally> TallyRanges(const Model& model, const Process& process,
                                    const std::vector<std::int64_t>& launches) {
  std::vector<RangeTally> tallies;
  absl::flat_hash_map<std::pair<std::uint32_t, std::string_view>, std::size_t> by_name;
  absl::flat_hash_map<std::uint32_t, std::size_t> by_shape;
  for (const RangeEvent& range : process.ranges) {
    const Shape& shape = model.ShapeOf(range);
    if (shape.type == kMark || range.cut || range.end_unknown || !range.timed()) continue;
    const auto [known, added] = by_shape.try_emplace(range.shape);
    if (added) {
      const std::pair name(shape.domain, LoopName(model.NameOf(range)));
      known->second = by_name.try_emplace(name, by_name.size()).first->second;
      tallies.resize(by_name.size());
      tallies[known->second].is_operator = IsTorchOperator(model.NameOf(range));
    }
    RangeTally& tally = tallies[known->second];
    if (!tally.instances.empty() && range.start < tally.instances.back()->end) continue;
    const auto first = std::lower_bound(launches.begin(), launches.end(), range.start);
    const auto last = std::lower_bound(first, launches.end(), range.end);
    tally.instances.push_back(&range);
    tally.launches += static_cast<std::size_t>(last - first);
    if (first != last) ++tally.launching_instances;
    AddTo(tally.total_ns, range.duration());
  }
  return tallies;
}

// The outermost of those with the most work, except that a few epochs give way to their steps.
void PutMainLoopFirst(std::vector<RangeTally>& tallies) {
  std::stable_sort(tallies.begin(), tallies.end(), [](const RangeTally& a, const RangeTally& b) {
    return std::tie(a.launches, a.total_ns) > std::tie(b.launches, b.total_ns);
  });
  const auto steps = std::find_if(tallies.begin(), tallies.end(), [&](const RangeTally& tally) {
    return tally.instances.size() >= kEnoughForSpread &&
           tally.launches * 10 >= tallies.front().launches * 9;
  });
  if (steps != tallies.end()) std::rotate(tallies.begin(), steps, steps + 1);
}

}  // namespace

std::vector<RepeatedRange> RepeatedRangesOf(const Model& model, const Process& process) {
  if (process.ranges.size() < kFewestInstances) return {};
  const std::vector<std::int64_t> launches = LaunchTimesOf(process);
  std::vector<RangeTally> tallies = TallyRanges(model, process, launches);
  const auto no_loop = [](const RangeTally& tally) {
    return tally.launching_instances < kFewestInstances || tally.is_operator;
  };
  tallies.erase(std::remove_if(tallies.begin(), tallies.end(), no_loop), tallies.end());
  PutMainLoopFirst(tallies);

  std::vector<RepeatedRange> repeated;
  for (RangeTally& tally : tallies) {
    const RangeEvent& first = *tally.instances.front();
    const std::string& domain = model.names[model.ShapeOf(first).domain];
    RepeatedRange& range = repeated.emplace_back();
    range.name = domain.empty() ? "" : domain + ":";
    range.name += LoopName(model.NameOf(first));
    range.warm_up = CountWarmUp(tally.instances);
    range.share = static_cast<double>(tally.launches) / static_cast<double>(launches.size());
    range.instances = std::move(tally.instances);
  }
  return repeated;
}

}  // namespace gpuprof::impl
