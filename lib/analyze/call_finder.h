// Finds the API call behind a record.
#pragma once

#include <algorithm>
#include <cstdint>

#include "lib/analyze/events.h"

namespace gpuprof::impl {

// Searches outward from its last answer, since records come nearly in the order of their calls.
class CallFinder {
 public:
  explicit CallFinder(const Array<Event>& calls) : calls_(calls) {}

  // Null if there is none.
  const Event* Find(std::uint32_t correlation) {
    // Most often it is the next call, or for a graph's nodes the same one.
    if (at_ + 1 < calls_.size() && calls_[at_].correlation < correlation) {
      if (calls_[++at_].correlation == correlation) return &calls_[at_];
    } else if (at_ > 0 && at_ < calls_.size() && calls_[at_].correlation == correlation) {
      return &calls_[at_];
    }
    constexpr int kSteps = 4;
    const auto earlier = [&](std::size_t index) { return calls_[index].correlation < correlation; };
    for (int step = 0; step < kSteps && at_ < calls_.size() && earlier(at_); ++step) ++at_;
    if ((at_ < calls_.size() && earlier(at_)) || (at_ > 0 && !earlier(at_ - 1)))
      Search(correlation);
    const bool found =
        correlation != 0 && at_ < calls_.size() && calls_[at_].correlation == correlation;
    return found ? &calls_[at_] : nullptr;
  }

  // After a Find that failed, the calls on either side of the missing one. They may be null.
  [[nodiscard]] const Event* before() const { return at_ > 0 ? &calls_[at_ - 1] : nullptr; }
  [[nodiscard]] const Event* after() const { return at_ < calls_.size() ? &calls_[at_] : nullptr; }

 private:
  [[gnu::noinline]] void Search(std::uint32_t correlation) {
    std::size_t low = at_;
    std::size_t high = at_;
    for (std::size_t step = 1; low > 0 && calls_[low - 1].correlation >= correlation; step *= 2) {
      high = low;
      low -= std::min(low, step);
    }
    for (std::size_t step = 1; high < calls_.size() && calls_[high].correlation < correlation;
         step *= 2) {
      low = high + 1;
      high = std::min(calls_.size(), high + step);
    }
    at_ = static_cast<std::size_t>(
        std::partition_point(calls_.begin() + low, calls_.begin() + high,
                             [&](const Event& call) { return call.correlation < correlation; }) -
        calls_.begin());
  }

  const Array<Event>& calls_;
  std::size_t at_ = 0;
};

}  // namespace gpuprof::impl
