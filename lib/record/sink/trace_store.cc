#include "lib/record/sink/trace_store.h"

#include <algorithm>

namespace gpuprof::impl {

void Output::Add(Piece piece) {
  if (piece.segment.memory) memory_bytes_ += piece.segment.size;
  Segment* last = pieces_.empty() ? nullptr : &pieces_.back().segment;
  if (last != nullptr && last->file && last->file == piece.segment.file &&
      last->offset + last->size == piece.segment.offset) {
    last->size += piece.segment.size;
  } else {
    pieces_.push_back(std::move(piece));
  }
}

void Output::Evict(WindowInfo& window, std::int64_t now_ns) {
  if (!keep_last_) return;
  std::int64_t begin_ns = now_ns - keep_last_->count();
  while (!pieces_.empty() &&
         (memory_bytes_ > cap_ || pieces_.front().latest_ns < now_ns - keep_last_->count())) {
    const Piece& oldest = pieces_.front();
    begin_ns = std::max(begin_ns, oldest.latest_ns + 1);
    memory_bytes_ -= oldest.segment.size;
    window.rows -= oldest.rows;
    window.first_chunk = oldest.sequence + 1;
    pieces_.pop_front();
  }
  if (begin_ns <= window.begin_ns) return;
  window.begin_ns = begin_ns;
  window.shared_begin = true;
  window.Add({kAllSources, CoverageState::kComplete,
              "This flight recorder has let its older records go, as asked.",
              "GPUPROF_KEEP_LAST and GPUPROF_MEMORY_CAP set how much it keeps."});
}

std::vector<Segment> Output::Segments() const {
  std::vector<Segment> segments;
  segments.reserve(pieces_.size() + 2);
  for (const Piece& piece : pieces_) segments.push_back(piece.segment);
  return segments;
}

}  // namespace gpuprof::impl
