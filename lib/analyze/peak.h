// The most bytes that some allocations held at once.
#pragma once

#include <cstdint>
#include <queue>

#include "lib/analyze/memory_map.h"

namespace gpuprof::impl {

// For allocations that are added in order of time.
class PeakMemory {
 public:
  void Add(std::int64_t time_ns, const MemoryMap::Region& allocation) {
    for (; !frees_.empty() && -frees_.top().first <= time_ns; frees_.pop())
      held_ = std::max<std::int64_t>(0, held_ - frees_.top().second);
    ++count_;
    AddTo(held_, allocation.bytes);
    if (allocation.freed_ns == 0) {
      AddTo(unfreed_, allocation.bytes);
    } else {
      frees_.emplace(-allocation.freed_ns, allocation.bytes);
    }
    if (held_ <= peak_) return;
    peak_ = held_;
    peak_ns_ = time_ns;
  }

  [[nodiscard]] std::int64_t peak() const { return peak_; }
  [[nodiscard]] std::int64_t peak_ns() const { return peak_ns_; }
  [[nodiscard]] std::int64_t count() const { return count_; }
  [[nodiscard]] std::int64_t unfreed() const { return unfreed_; }

 private:
  std::priority_queue<std::pair<std::int64_t, std::int64_t>>
      frees_;  // minus the time, and the bytes
  std::int64_t held_ = 0, peak_ = 0, peak_ns_ = 0, count_ = 0, unfreed_ = 0;
};

}  // namespace gpuprof::impl
