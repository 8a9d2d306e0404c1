// A set of moments, which can be measured between any two times.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace gpuprof::impl {

class TimeSet {
 public:
  using Span = std::pair<std::int64_t, std::int64_t>;

  TimeSet() = default;
  // The union of spans in any order. Pauses of up to `bridged_ns` between them count as well.
  explicit TimeSet(std::vector<Span> spans, std::int64_t bridged_ns = 0) {
    std::sort(spans.begin(), spans.end());
    for (const auto& [from, to] : spans) {
      if (to < from) continue;
      const bool joins = !spans_.empty() && from - spans_.back().second <= bridged_ns;
      Append(joins ? spans_.back().second : from, to);
    }
  }

  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }
  [[nodiscard]] std::int64_t length() const { return before_.empty() ? 0 : Until(INT64_MAX); }
  [[nodiscard]] std::int64_t Between(std::int64_t from, std::int64_t to) const {
    // Most questions are about one span, or a time far from all of them.
    if (spans_.empty()) return 0;
    from = std::max(from, spans_.front().first);
    to = std::min(to, spans_.back().second);
    if (to <= from) return 0;
    return spans_.size() == 1 ? to - from : Until(to) - Until(from);
  }

  [[nodiscard]] TimeSet And(const TimeSet& other) const {
    TimeSet both;
    for (std::size_t a = 0, b = 0; a < spans_.size() && b < other.spans_.size();) {
      const std::int64_t from = std::max(spans_[a].first, other.spans_[b].first);
      const std::int64_t to = std::min(spans_[a].second, other.spans_[b].second);
      if (from < to) both.Append(from, to);
      ++(spans_[a].second < other.spans_[b].second ? a : b);
    }
    return both;
  }
  [[nodiscard]] TimeSet And(std::int64_t from, std::int64_t to) const {
    return And(TimeSet({Span(from, to)}));
  }

 private:
  void Append(std::int64_t from, std::int64_t to) {
    if (!spans_.empty() && from <= spans_.back().second) {
      spans_.back().second = std::max(spans_.back().second, to);
      return;
    }
    before_.push_back(spans_.empty() ? 0
                                     : before_.back() + spans_.back().second - spans_.back().first);
    spans_.emplace_back(from, to);
  }

  [[nodiscard]] std::int64_t Until(std::int64_t time) const {
    const auto after = std::partition_point(spans_.begin(), spans_.end(),
                                            [&](const Span& span) { return span.first < time; });
    if (after == spans_.begin()) return 0;
    const auto last = static_cast<std::size_t>(after - spans_.begin()) - 1;
    return before_[last] + std::min(time, spans_[last].second) - spans_[last].first;
  }

  std::vector<Span> spans_;           // apart, and in order
  std::vector<std::int64_t> before_;  // by span: the length of the earlier ones
};

}  // namespace gpuprof::impl
