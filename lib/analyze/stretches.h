// A process's windows, with those that overlap as one.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

#include "lib/analyze/events.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

struct Stretch {
  std::int64_t begin = 0;
  std::int64_t end = kEndOfTime;
  bool shared_begin = false;  // work that was launched before it may be among the records
  bool shared_end = false;    // likewise after it
  bool has_calls = true;
  bool lost_calls = false;
  WindowInfo* window = nullptr;  // the first, which takes the gaps

  [[nodiscard]] bool Holds(std::int64_t time) const { return begin <= time && time <= end; }
};

class Stretches {
 public:
  // `windows` are sorted by their begin, and are not empty.
  explicit Stretches(std::vector<WindowInfo>& windows);

  // Whether times say nothing about what belongs. There is then one stretch, without edges.
  [[nodiscard]] bool keep_all() const { return keep_all_; }
  [[nodiscard]] const std::vector<Stretch>& all() const { return all_; }

  // The last that begins by `time`, or else the first.
  [[nodiscard]] std::size_t IndexNear(std::int64_t time) const {
    const auto after = std::partition_point(all_.begin() + 1, all_.end(),
                                            [&](const Stretch& s) { return s.begin <= time; });
    return static_cast<std::size_t>(after - all_.begin() - 1);
  }
  [[nodiscard]] const Stretch& Near(std::int64_t time) const { return all_[IndexNear(time)]; }
  // Null if every one ends before `time`.
  [[nodiscard]] const Stretch* FirstEndingAfter(std::int64_t time) const;
  // Whether its midpoint lies in one, or its start: a long wait may reach far past the end. What
  // has no time gets the benefit of the doubt.
  [[nodiscard]] bool Hold(const Event& event) const {
    return event.start == 0 || Near(event.midpoint()).Holds(event.midpoint()) ||
           Near(event.start).Holds(event.start);
  }

 private:
  std::vector<Stretch> all_;
  bool keep_all_ = false;
};

}  // namespace gpuprof::impl
