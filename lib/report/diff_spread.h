// How much a time varies from one instance of a range to the next.
#pragma once

#include <cstdint>
#include <utility>
#include <vector>

namespace gpuprof::impl {

// Two estimates of the total over all instances, each with its variance. The one from the median
// is not moved by a slow first instance, and the sum sees a change in a minority of them.
struct InstanceSpread {
  struct Estimate {
    double total = 0;
    double variance = 0;
  };
  bool known = false;  // it takes two instances
  Estimate by_sum, by_median;
};

// Whether a time grew by more than its instances vary. True if either spread is unknown. Steady
// instances make the least shift of the median stand out, and that must not vouch for an outlier.
// So the estimate from it must also have grown by more than `least_ns`.
bool GrewBeyondSpread(const InstanceSpread& from, const InstanceSpread& to, double least_ns);

// One time for each instance. It holds only those that have any.
class InstanceTimes {
 public:
  void Add(std::uint32_t instance, std::int64_t ns);
  [[nodiscard]] InstanceSpread SpreadOver(std::size_t instances) &&;

 private:
  std::vector<std::pair<std::uint32_t, std::int64_t>> times_;  // an instance may be repeated
};

}  // namespace gpuprof::impl
