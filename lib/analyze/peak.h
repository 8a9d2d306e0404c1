// The most bytes that some allocations held at once.
#pragma once

#include <algorithm>
#include <cstdint>
#include <functional>
#include <queue>
#include <utility>
#include <vector>

#include "lib/analyze/events.h"

namespace gpuprof::impl {

inline constexpr char kAllocationsNote[] =
    "Memory from before Start is not counted, and a framework's pool counts as allocated while the "
    "framework holds it.";

inline constexpr char kMaybeFreedNote[] =
    "Some memory may have been freed where the trace does not show it: between two windows, or "
    "along with a context.";

// For allocations that are added in order of time.
class PeakMemory {
 public:
  // `freed_ns` is 0 if it never was.
  void Add(std::int64_t time_ns, std::int64_t bytes, std::int64_t freed_ns) {
    for (; !frees_.empty() && frees_.top().first <= time_ns; frees_.pop())
      held_ = std::max<std::int64_t>(0, held_ - frees_.top().second);
    AddTo(held_, bytes);
    if (freed_ns != 0) frees_.emplace(freed_ns, bytes);
    if (held_ <= peak_) return;
    peak_ = held_;
    peak_ns_ = time_ns;
  }

  [[nodiscard]] std::int64_t peak() const { return peak_; }
  [[nodiscard]] std::int64_t peak_ns() const { return peak_ns_; }

 private:
  using Free = std::pair<std::int64_t, std::int64_t>;  // the time, and the bytes
  std::priority_queue<Free, std::vector<Free>, std::greater<>> frees_;
  std::int64_t held_ = 0, peak_ = 0, peak_ns_ = 0;
};

}  // namespace gpuprof::impl
