// A set of times or of ids, as spans that include both ends.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>
#include <vector>

namespace gpuprof::impl {

// Call Settle between adding and asking. Not thread-safe, even for asking.
class SpanSet {
 public:
  using Span = std::pair<std::uint64_t, std::uint64_t>;

  // Gaps of up to `slack` are filled, which keeps a nearly dense set small.
  explicit SpanSet(std::uint64_t slack = 0) : slack_(slack) {}

  void Add(std::uint64_t from, std::uint64_t to) {
    if (spans_.empty() || !Join(spans_.back(), {from, to})) spans_.emplace_back(from, to);
  }
  void Add(std::uint64_t point) { Add(point, point); }
  void Add(const SpanSet& other) {
    for (const auto& [from, to] : other.spans_) Add(from, to);
  }
  void Settle() {
    std::sort(spans_.begin(), spans_.end());
    for (const auto& [from, to] : std::exchange(spans_, {})) Add(from, to);
    hint_ = 0;
  }

  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }
  // The place of the first span that ends at `point` or later, or else the number of spans.
  [[nodiscard]] std::size_t FirstReaching(std::uint64_t point) const {
    // Rows come nearly in order, so the last answer mostly holds.
    const bool holds = (hint_ == spans_.size() || spans_[hint_].second >= point) &&
                       (hint_ == 0 || spans_[hint_ - 1].second < point);
    if (holds) return hint_;
    const auto span = std::partition_point(spans_.begin(), spans_.end(),
                                           [&](const Span& s) { return s.second < point; });
    return hint_ = static_cast<std::size_t>(span - spans_.begin());
  }
  [[nodiscard]] bool Touches(std::uint64_t from, std::uint64_t to) const {
    const std::size_t span = FirstReaching(from);
    return span < spans_.size() && spans_[span].first <= to;
  }
  [[nodiscard]] bool Has(std::uint64_t point) const { return Touches(point, point); }
  [[nodiscard]] bool Covers(std::uint64_t from, std::uint64_t to) const {
    const std::size_t span = FirstReaching(to);
    return span < spans_.size() && spans_[span].first <= from;
  }

 private:
  [[nodiscard]] bool Join(Span& span, const Span& other) const {
    if (other.first > span.second && other.first - span.second > slack_) return false;
    if (span.first > other.second && span.first - other.second > slack_) return false;
    span = {std::min(span.first, other.first), std::max(span.second, other.second)};
    return true;
  }

  std::uint64_t slack_;
  std::vector<Span> spans_;
  mutable std::size_t hint_ = 0;
};

}  // namespace gpuprof::impl
