// The union of spans of time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

namespace gpuprof::impl {

// The length of the union of spans that are added in order of their starts.
class BusyTime {
 public:
  // Returns how long nothing ran before this span; 0 for the first.
  std::int64_t Add(std::int64_t start, std::int64_t end) {
    if (first_ == 0) first_ = end_ = start;
    const std::int64_t idle = std::max<std::int64_t>(0, start - end_);
    busy_ += std::max<std::int64_t>(0, end - std::max(start, end_));
    end_ = std::max(end_, end);
    return idle;
  }
  [[nodiscard]] std::int64_t busy() const { return busy_; }
  [[nodiscard]] std::int64_t span() const { return end_ - first_; }

 private:
  std::int64_t first_ = 0;
  std::int64_t end_ = 0;
  std::int64_t busy_ = 0;
};

// The union itself, likewise. Spans include both ends.
class Intervals {
 public:
  void Add(std::int64_t start, std::int64_t end) {
    if (spans_.empty() || start > spans_.back().second) spans_.emplace_back(start, end);
    spans_.back().second = std::max(spans_.back().second, end);
  }
  [[nodiscard]] bool Touches(std::int64_t from, std::int64_t to) const {
    const auto span = FirstEndingBy(from);
    return span != spans_.end() && span->first <= to;
  }
  [[nodiscard]] bool Covers(std::int64_t from, std::int64_t to) const {
    const auto span = FirstEndingBy(from);
    return span != spans_.end() && span->first <= from && to <= span->second;
  }

 private:
  using Spans = std::vector<std::pair<std::int64_t, std::int64_t>>;
  [[nodiscard]] Spans::const_iterator FirstEndingBy(std::int64_t time) const {
    return std::partition_point(spans_.begin(), spans_.end(),
                                [&](const auto& span) { return span.second < time; });
  }

  Spans spans_;
};

}  // namespace gpuprof::impl
