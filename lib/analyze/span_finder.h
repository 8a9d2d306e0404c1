// Finds the spans that touch a time, however long some of the others are.
#pragma once

#include <cstddef>
#include <cstdint>
#include <vector>

#include "absl/functional/function_ref.h"

namespace gpuprof::impl {

class SpanFinder {
 public:
  // It includes both its ends.
  struct Span {
    std::int64_t start, end;
    std::uint32_t id;
  };

  SpanFinder() = default;
  // In order of their starts.
  explicit SpanFinder(std::vector<Span> spans);

  // Calls fn(id) for each, in their order.
  void ForEachTouching(std::int64_t from, std::int64_t to,
                       absl::FunctionRef<void(std::uint32_t)> fn) const;

 private:
  struct Search;
  std::int64_t NoteLatestEnds(std::size_t first, std::size_t last);
  void Find(const Search& search, std::size_t first, std::size_t last) const;

  // A binary tree: the middle span of a stretch is the root of that stretch.
  std::vector<Span> spans_;
  std::vector<std::int64_t> latest_end_;  // by root, of its whole stretch
};

}  // namespace gpuprof::impl
