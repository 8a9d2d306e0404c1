#include "lib/format/trace_builder.h"

#include <utility>

namespace gpuprof::impl {

TraceBuilder::TraceBuilder(int level, std::size_t rows_per_chunk)
    : frames_(level),
      chunks_(
          [this](const EncodedChunk& chunk) {
            ++id_.sequence;
            rows_ += chunk.rows;
            segments_.push_back(Segment::InMemory(frames_.Write(id_, chunk)));
            bytes_ += segments_.back().size;
          },
          rows_per_chunk) {}

std::vector<Segment> TraceBuilder::Finish(const ProcessInfo& process, WindowInfo window) {
  chunks_.Cut();
  window.closed = true;
  window.first_chunk = 1;
  window.last_chunk = id_.sequence;
  window.rows = rows_;
  // Metadata goes first, so that a cut file keeps it.
  segments_.insert(segments_.begin(),
                   {Segment::InMemory(frames_.Write({id_.stream, id_.sequence + 1}, process)),
                    Segment::InMemory(frames_.Write({id_.stream, id_.sequence + 2}, window))});
  return std::move(segments_);
}

}  // namespace gpuprof::impl
