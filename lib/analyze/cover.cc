#include "lib/analyze/cover.h"

#include <algorithm>
#include <numeric>

namespace gpuprof::impl {
namespace {

Cover::Span LongerSpan(Cover::Span a, Cover::Span b) { return b.length() > a.length() ? b : a; }

}  // namespace

void Cover::Add(std::int64_t start, std::int64_t end) {
  if (!spans_.empty() && start <= spans_.back().end) {
    spans_.back().end = std::max(spans_.back().end, end);
    return;
  }
  covered_before_.push_back(spans_.empty() ? 0 : covered_before_.back() + spans_.back().length());
  spans_.push_back({start, end});
}

std::int64_t Cover::Before(std::int64_t time) const {
  const auto later = std::partition_point(spans_.begin(), spans_.end(),
                                          [&](const Span& span) { return span.start <= time; });
  if (later == spans_.begin()) return 0;
  const auto last = static_cast<std::size_t>(later - spans_.begin() - 1);
  return covered_before_[last] + std::min(time, spans_[last].end) - spans_[last].start;
}

Cover::Span Cover::LongestHoleAmong(std::size_t first, std::size_t end) const {
  const std::size_t holes = spans_.size() - 1;
  if (longest_.empty() && holes > 0) {
    longest_.resize(2 * holes);
    std::iota(longest_.begin() + static_cast<std::ptrdiff_t>(holes), longest_.end(), 0);
    for (std::size_t node = holes - 1; node > 0; --node) {
      const std::size_t left = longest_[2 * node];
      const std::size_t right = longest_[2 * node + 1];
      longest_[node] = HoleAfter(right).length() > HoleAfter(left).length() ? right : left;
    }
  }
  Span longest;
  for (first += holes, end += holes; first < end; first /= 2, end /= 2) {
    if (first % 2 == 1) longest = LongerSpan(longest, HoleAfter(longest_[first++]));
    if (end % 2 == 1) longest = LongerSpan(longest, HoleAfter(longest_[--end]));
  }
  return longest;
}

Cover::Span Cover::LongestHole(Span stretch) const {
  const auto first = std::partition_point(
      spans_.begin(), spans_.end(), [&](const Span& span) { return span.end < stretch.start; });
  const auto end = std::partition_point(
      first, spans_.end(), [&](const Span& span) { return span.start <= stretch.end; });
  if (first == end) return stretch;
  const Span leading{stretch.start, std::max(stretch.start, first->start)};
  const Span trailing{std::min(stretch.end, (end - 1)->end), stretch.end};
  const Span inner = LongestHoleAmong(static_cast<std::size_t>(first - spans_.begin()),
                                      static_cast<std::size_t>(end - spans_.begin() - 1));
  return LongerSpan(LongerSpan(leading, inner), trailing);
}

}  // namespace gpuprof::impl
