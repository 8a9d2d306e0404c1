#include "lib/analyze/span_finder.h"

#include <algorithm>
#include <utility>

namespace gpuprof::impl {

struct SpanFinder::Search {
  std::int64_t from, to;
  absl::FunctionRef<void(std::uint32_t)> found;
};

SpanFinder::SpanFinder(std::vector<Span> spans)
    : spans_(std::move(spans)), latest_end_(spans_.size()) {
  NoteLatestEnds(0, spans_.size());
}

std::int64_t SpanFinder::NoteLatestEnds(std::size_t first, std::size_t last) {
  if (first == last) return INT64_MIN;
  const std::size_t root = first + (last - first) / 2;
  latest_end_[root] =
      std::max({spans_[root].end, NoteLatestEnds(first, root), NoteLatestEnds(root + 1, last)});
  return latest_end_[root];
}

void SpanFinder::ForEachTouching(std::int64_t from, std::int64_t to,
                                 absl::FunctionRef<void(std::uint32_t)> fn) const {
  Find({from, to, fn}, 0, spans_.size());
}

void SpanFinder::Find(const Search& search, std::size_t first, std::size_t last) const {
  if (first == last || spans_[first].start > search.to) return;
  const std::size_t root = first + (last - first) / 2;
  if (latest_end_[root] < search.from) return;
  Find(search, first, root);
  const Span& span = spans_[root];
  if (span.start <= search.to && span.end >= search.from) search.found(span.id);
  Find(search, root + 1, last);
}

}  // namespace gpuprof::impl
