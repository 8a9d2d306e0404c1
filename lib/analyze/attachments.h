// When a process attached to CUPTI.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// The attachments of sampled windows. No record of one belongs to a call of another.
class Attachments {
 public:
  explicit Attachments(const Process& process) {
    for (const WindowInfo& window : process.windows) {
      if (window.sampled && window.sampled->attach_ns > 0)
        times_.push_back(window.begin_ns - window.sampled->attach_ns);
    }
    std::sort(times_.begin(), times_.end());
  }

  [[nodiscard]] bool empty() const { return times_.empty(); }
  // How many had begun by then.
  [[nodiscard]] std::size_t By(std::int64_t time) const {
    return static_cast<std::size_t>(std::upper_bound(times_.begin(), times_.end(), time) -
                                    times_.begin());
  }
  // The first and the last moment for which By gives the same.
  [[nodiscard]] std::pair<std::int64_t, std::int64_t> Around(std::int64_t time) const {
    const std::size_t begun = By(time);
    return {begun == 0 ? 0 : times_[begun - 1],
            begun == times_.size() ? kEndOfTime : times_[begun] - 1};
  }

 private:
  std::vector<std::int64_t> times_;
};

}  // namespace gpuprof::impl
