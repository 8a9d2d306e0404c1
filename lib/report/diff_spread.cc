#include "lib/report/diff_spread.h"

#include <algorithm>
#include <cmath>

#include "lib/analyze/events.h"

namespace gpuprof::impl {
namespace {

// In standard errors. One outlier, however large, moves the sum by just one. The median gets more,
// since its own error is estimated badly from few instances.
constexpr double kErrorsOfSum = 2;
constexpr double kErrorsOfMedian = 3;
// For normal noise: 1.4826 makes the median deviation a standard one, and a median's error is
// 1.2533 times a mean's.
constexpr double kMedianErrorPerDeviation = 1.4826 * 1.2533;

double MiddleValue(std::vector<double>& values) {
  std::sort(values.begin(), values.end());
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

bool GrewBy(double errors, const InstanceSpread::Estimate& from,
            const InstanceSpread::Estimate& to) {
  return to.total - from.total > errors * std::sqrt(from.variance + to.variance);
}

}  // namespace

bool GrewBeyondSpread(const InstanceSpread& from, const InstanceSpread& to, double least_ns) {
  if (!from.known || !to.known) return true;
  if (GrewBy(kErrorsOfSum, from.by_sum, to.by_sum)) return true;
  return to.by_median.total - from.by_median.total > least_ns &&
         GrewBy(kErrorsOfMedian, from.by_median, to.by_median);
}

void InstanceTimes::Add(std::uint32_t instance, std::int64_t ns) {
  if (times_.empty() || times_.back().first != instance) times_.emplace_back(instance, 0);
  AddTo(times_.back().second, ns);
}

InstanceSpread InstanceTimes::SpreadOver(std::size_t instances) && {
  InstanceSpread spread;
  spread.known = instances >= 2;
  if (!spread.known) return spread;
  std::sort(times_.begin(), times_.end());
  std::vector<double> values;
  for (std::size_t i = 0; i < times_.size(); ++i) {
    if (i == 0 || times_[i].first != times_[i - 1].first) values.push_back(0);
    values.back() += static_cast<double>(times_[i].second);
    spread.by_sum.total += static_cast<double>(times_[i].second);
  }

  const auto count = static_cast<double>(instances);
  const double mean = spread.by_sum.total / count;
  double squares = (count - static_cast<double>(values.size())) * mean * mean;
  for (const double value : values) squares += (value - mean) * (value - mean);
  spread.by_sum.variance = count * squares / (count - 1);

  // If most instances have none, the median and its deviation are 0.
  if (2 * values.size() < instances) return spread;
  values.resize(instances);
  const double median = MiddleValue(values);
  for (double& value : values) value = std::fabs(value - median);
  const double error = kMedianErrorPerDeviation * MiddleValue(values);
  spread.by_median = {count * median, count * error * error};
  return spread;
}

}  // namespace gpuprof::impl
