// A union of spans of time that can say quickly how much of any stretch it covers, and where its
// longest hole in that stretch is.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

namespace gpuprof::impl {

class Cover {
 public:
  struct Span {
    std::int64_t start = 0;
    std::int64_t end = 0;

    [[nodiscard]] std::int64_t length() const { return end - start; }
  };

  // In order of their starts.
  void Add(std::int64_t start, std::int64_t end);

  // In order, and apart from each other.
  [[nodiscard]] const std::vector<Span>& spans() const { return spans_; }
  // How much of the stretch is covered.
  [[nodiscard]] std::int64_t Within(Span stretch) const {
    return Before(stretch.end) - Before(stretch.start);
  }
  // The longest part of the stretch that is not. No span may be added after this.
  [[nodiscard]] Span LongestHole(Span stretch) const;

 private:
  [[nodiscard]] std::int64_t Before(std::int64_t time) const;
  [[nodiscard]] Span HoleAfter(std::size_t span) const {
    return {spans_[span].end, spans_[span + 1].start};
  }
  // Of the holes after the spans from `first` up to `end`.
  [[nodiscard]] Span LongestHoleAmong(std::size_t first, std::size_t end) const;

  std::vector<Span> spans_;
  std::vector<std::int64_t> covered_before_;  // by span
  // A tournament of the holes, made on first use: each node has the longer of its two children.
  mutable std::vector<std::size_t> longest_;
};

}  // namespace gpuprof::impl
