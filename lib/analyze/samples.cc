#include "lib/analyze/samples.h"

#include <algorithm>
#include <cmath>
#include <numeric>
#include <tuple>

namespace gpuprof::impl {
namespace {

__extension__ using WideInt = unsigned __int128;

constexpr std::size_t kTallied = 1 << 14;

// The median of `n` values, if it is within kTallied of the least, as that of short calls and
// kernels is. Tallying takes one pass, where std::nth_element mispredicts every other branch.
std::optional<double> MedianByTally(const Array<std::uint32_t>& values, std::size_t n,
                                    std::int64_t least) {
  if (values.size() < kTallied) return std::nullopt;
  std::vector<std::size_t> counts(kTallied + 1);
  for (const std::uint32_t value : values)
    ++counts[std::min(static_cast<std::size_t>(value - least), kTallied)];
  std::partial_sum(counts.begin(), counts.end(), counts.begin());
  if (counts[kTallied - 1] <= n / 2) return std::nullopt;
  const auto nth = [&](std::size_t index) {
    return least + (std::upper_bound(counts.begin(), counts.end(), index) - counts.begin());
  };
  return static_cast<double>(nth((n - 1) / 2) + nth(n / 2)) / 2;
}

}  // namespace

std::int64_t Samples::Nth(std::size_t n) {
  const auto select = [](auto& values, std::size_t index) {
    const auto nth = values.begin() + static_cast<std::ptrdiff_t>(index);
    std::nth_element(values.begin(), nth, values.end());
    return static_cast<std::int64_t>(*nth);
  };
  return n < small_.size() ? select(small_, n) : select(large_, n - small_.size());
}

void Samples::AddShares(std::int64_t total, std::int64_t count) {
  if (count == 1) return Add(total);
  const std::int64_t rounded_up = total % count;
  runs_[total / count] += static_cast<std::size_t>(count - rounded_up);
  if (rounded_up > 0) runs_[total / count + 1] += static_cast<std::size_t>(rounded_up);
  repeats_ += static_cast<std::size_t>(count);
}

void Samples::Compact() {
  for (const std::uint32_t value : small_) ++runs_[value];
  for (const std::int64_t value : large_) ++runs_[value];
  repeats_ += small_.size() + large_.size();
  std::ignore = Array<std::uint32_t>(std::move(small_));  // which frees it
  large_.clear();
}

double Samples::MedianWithRuns(std::size_t n) {
  std::vector<std::pair<std::int64_t, std::size_t>> runs(runs_.begin(), runs_.end());
  for (const std::uint32_t value : small_) runs.emplace_back(value, 1);
  for (const std::int64_t value : large_) runs.emplace_back(value, 1);
  std::sort(runs.begin(), runs.end());
  const auto nth = [&](std::size_t index) {
    auto run = runs.begin();
    for (; index >= run->second; ++run) index -= run->second;
    return static_cast<double>(run->first);
  };
  return (nth((n - 1) / 2) + nth(n / 2)) / 2;
}

std::optional<Statistics> Samples::Summarize() {
  const std::size_t n = small_.size() + large_.size() + repeats_;
  if (n == 0) return std::nullopt;
  Statistics stats{0, INT64_MAX};
  WideInt sum = 0;
  WideInt squares = 0;
  const auto add = [&](std::int64_t value, std::size_t times = 1) {
    const WideInt all = WideInt{static_cast<std::uint64_t>(value)} * times;
    sum += all;
    squares += all * static_cast<std::uint64_t>(value);
    stats.min = std::min(stats.min, value);
    stats.max = std::max(stats.max, value);
  };
  std::for_each(small_.begin(), small_.end(), add);
  std::for_each(large_.begin(), large_.end(), add);
  for (const auto& [value, times] : runs_) add(value, times);
  stats.total = static_cast<std::int64_t>(std::min<WideInt>(sum, INT64_MAX));
  stats.mean = static_cast<double>(sum) / static_cast<double>(n);
  if (!runs_.empty()) {
    stats.median = MedianWithRuns(n);
  } else if (const std::optional<double> median = MedianByTally(small_, n, stats.min)) {
    stats.median = *median;
  } else {
    const auto upper = static_cast<double>(Nth(n / 2));
    stats.median = n % 2 == 1 ? upper : (upper + static_cast<double>(Nth(n / 2 - 1))) / 2;
  }
  if (n > 1) {
    // The squared distances from the mean's whole part are exact; its fraction corrects them.
    const WideInt whole = sum / n;
    const auto rest = static_cast<double>(sum % n);
    const auto spread = static_cast<double>(squares + whole * whole * n - 2 * whole * sum);
    stats.deviation = std::sqrt(std::max(0.0, spread - rest * rest / static_cast<double>(n)) /
                                static_cast<double>(n - 1));
  }
  return stats;
}

}  // namespace gpuprof::impl
