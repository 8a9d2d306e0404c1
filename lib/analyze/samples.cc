#include "lib/analyze/samples.h"

#include <algorithm>
#include <cmath>

namespace gpuprof::impl {
namespace {

__extension__ using Wide = unsigned __int128;

// Counting digits from the top takes a few passes without branches, where std::nth_element
// mispredicts one for every other value.
std::uint32_t NthByDigits(const Array<std::uint32_t>& values, std::size_t n) {
  std::uint32_t prefix = 0;
  std::uint32_t mask = 0;
  for (const int shift : {21, 10, 0}) {
    const std::uint32_t digits = shift == 0 ? 1023 : 2047;
    // Four tallies, so that a run of equal digits does not wait on one counter.
    std::vector<std::size_t> counts(std::size_t{4} * 2048);
    for (std::size_t i = 0; i < values.size(); ++i)
      counts[4 * std::size_t{values[i] >> shift & digits} + i % 4] +=
          (values[i] & mask) == prefix ? 1 : 0;
    std::size_t slot = 0;
    for (; n >= counts[slot]; ++slot) n -= counts[slot];
    for (; slot % 4 != 0; --slot) n += counts[slot - 1];
    prefix |= static_cast<std::uint32_t>(slot / 4) << shift;
    mask |= digits << shift;
  }
  return prefix;
}

}  // namespace

std::int64_t Samples::Nth(std::size_t n) {
  const auto select = [](auto& values, std::size_t index) {
    const auto nth = values.begin() + static_cast<std::ptrdiff_t>(index);
    std::nth_element(values.begin(), nth, values.end());
    return static_cast<std::int64_t>(*nth);
  };
  if (n >= small_.size()) return select(large_, n - small_.size());
  return small_.size() > (1 << 14) ? NthByDigits(small_, n) : select(small_, n);
}

std::optional<Statistics> Samples::Summarize() {
  const std::size_t n = small_.size() + large_.size();
  if (n == 0) return std::nullopt;
  Statistics stats{0, INT64_MAX};
  Wide sum = 0;
  Wide squares = 0;
  const auto add = [&](std::int64_t value) {
    sum += static_cast<std::uint64_t>(value);
    squares += Wide{static_cast<std::uint64_t>(value)} * static_cast<std::uint64_t>(value);
    stats.min = std::min(stats.min, value);
    stats.max = std::max(stats.max, value);
  };
  std::for_each(small_.begin(), small_.end(), add);
  std::for_each(large_.begin(), large_.end(), add);
  stats.total = static_cast<std::int64_t>(std::min<Wide>(sum, INT64_MAX));
  stats.mean = static_cast<double>(sum) / static_cast<double>(n);
  const auto upper = static_cast<double>(Nth(n / 2));
  stats.median = n % 2 == 1 ? upper : (upper + static_cast<double>(Nth(n / 2 - 1))) / 2;
  if (n > 1) {
    // The squared distances from the mean's whole part are exact; its fraction corrects them.
    const Wide whole = sum / n;
    const auto rest = static_cast<double>(sum % n);
    const auto spread = static_cast<double>(squares + whole * whole * n - 2 * whole * sum);
    stats.deviation = std::sqrt(std::max(0.0, spread - rest * rest / static_cast<double>(n)) /
                                static_cast<double>(n - 1));
  }
  return stats;
}

}  // namespace gpuprof::impl
