// The time in which a process's GPUs may have done work that its trace does not hold.
#pragma once

#include <algorithm>
#include <cstdint>

#include "lib/analyze/intervals.h"
#include "lib/analyze/model.h"

namespace gpuprof::impl {

class UnseenTime {
 public:
  explicit UnseenTime(const Process& process, const Part& part = {}) {
    std::int64_t reach = process.windows.front().end_ns;
    for (const WindowInfo& window : process.windows) {
      if (window.keep_all) continue;  // its records need not lie between its edges
      if (window.begin_ns > reach) pauses_.Add(reach, window.begin_ns);
      reach = std::max(reach, window.end_ns);
    }
    AddSlice(process, part);
  }

  // For each further slice of the process, in order.
  void AddSlice(const Process& process, const Part& part) {
    for (const auto& [start, end] : process.earlier_work) {
      if (end >= part.from_ns && start < part.until_ns) earlier_work_.Add(start, end);
    }
  }

  // Whether any of it lies between these times.
  [[nodiscard]] bool Touches(std::int64_t from, std::int64_t to) const {
    return pauses_.Touches(from + 1, to - 1) || earlier_work_.Touches(from + 1, to - 1);
  }

 private:
  Intervals pauses_, earlier_work_;
};

// As BusyTime, but a gap that reaches into unseen time is no idle time, and no part of the span.
class SeenBusyTime {
 public:
  explicit SeenBusyTime(const UnseenTime& unseen) : unseen_(&unseen) {}

  // Returns how long nothing is known to have run before this span.
  std::int64_t Add(std::int64_t start, std::int64_t end) {
    const std::int64_t gap = all_.Add(start, end);
    if (gap == 0 || !unseen_->Touches(start - gap, start)) return gap;
    skipped_ += gap;
    return 0;
  }
  [[nodiscard]] std::int64_t busy() const { return all_.busy(); }
  [[nodiscard]] std::int64_t span() const { return all_.span() - skipped_; }
  // The length of those gaps.
  [[nodiscard]] std::int64_t skipped() const { return skipped_; }

 private:
  const UnseenTime* unseen_;
  BusyTime all_;
  std::int64_t skipped_ = 0;
};

}  // namespace gpuprof::impl
