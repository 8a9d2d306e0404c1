#include "lib/record/sink/trace_store.h"

#include <algorithm>
#include <utility>

namespace gpuprof::impl {

void TraceStore::Add(Piece piece) {
  if (piece.segment.memory) memory_bytes_ += piece.segment.size;
  Segment* last = pieces_.empty() ? nullptr : &pieces_.back().segment;
  const bool follows_in_file = last != nullptr && last->file && last->file == piece.segment.file &&
                               last->offset + last->size == piece.segment.offset;
  if (follows_in_file) {
    last->size += piece.segment.size;
  } else {
    pieces_.push_back(std::move(piece));
  }
}

TraceStore::Described& TraceStore::described() {
  const std::uint64_t rotations = file_ ? file_->rotations() : 0;
  if (described_.rotations != rotations) described_ = {nullptr, {}, rotations};
  return described_;
}

void TraceStore::ForgetDeletedFiles() {
  if (!file_ || file_->rotations() == 0) return;
  const auto deleted = [&](const Piece& piece) {
    return piece.segment.file && !file_->Holds(*piece.segment.file);
  };
  pieces_.erase(std::remove_if(pieces_.begin(), pieces_.end(), deleted), pieces_.end());
}

void TraceStore::AddChunk(const Segment& segment, std::uint64_t sequence, const EncodedChunk& chunk,
                          std::int64_t launched_since_ns) {
  if (HoldsAny(chunk, kGpuWork)) latest_work_ns_ = std::max(latest_work_ns_, chunk.latest_ns);
  Add({segment, sequence, chunk.rows, chunk.latest_ns, launched_since_ns});
}

// Each producer's chunks come at their own pace, so they go by their times and not by their turn.
std::int64_t TraceStore::LatestToEvictForRoom() const {
  if (memory_bytes_ <= cap_) return 0;
  std::vector<std::pair<std::int64_t, std::uint64_t>> sizes;
  sizes.reserve(pieces_.size());
  for (const Piece& piece : pieces_) sizes.emplace_back(piece.latest_ns, piece.segment.size);
  std::sort(sizes.begin(), sizes.end());
  std::uint64_t bytes = memory_bytes_;
  for (const auto& [latest_ns, size] : sizes) {
    bytes -= size;
    if (bytes <= cap_) return latest_ns;
  }
  return sizes.back().first;
}

TraceStore::Kept TraceStore::Evict(std::int64_t now_ns, std::int64_t work_expected_since_ns) {
  wanted_from_ns_ = now_ns - keep_last_->count();
  std::int64_t needed_from_ns = std::min(wanted_from_ns_, work_expected_since_ns);
  for (const Piece& piece : pieces_) {
    if (piece.latest_ns >= wanted_from_ns_ && piece.launched_since_ns != 0)
      needed_from_ns = std::min(needed_from_ns, piece.launched_since_ns);
  }
  const std::int64_t until_ns = std::max(needed_from_ns - 1, LatestToEvictForRoom());

  Kept kept;
  std::vector<Piece> remaining;
  remaining.reserve(pieces_.size());
  for (Piece& piece : pieces_) {
    if (piece.latest_ns <= until_ns) {
      memory_bytes_ -= piece.segment.size;
      evicted_until_ns_ = std::max(evicted_until_ns_, piece.latest_ns);
      continue;
    }
    if (kept.first_chunk == 0) kept.first_chunk = piece.sequence;
    kept.rows += piece.rows;
    remaining.push_back(std::move(piece));
  }
  pieces_ = std::move(remaining);
  kept.whole_from_ns = evicted_until_ns_ + 1;
  kept.begin_ns = std::max(wanted_from_ns_, kept.whole_from_ns);
  return kept;
}

bool TraceStore::KeepsNothing() const {
  if (!keep_last_) return false;
  const bool latest_work_evicted = latest_work_ns_ != 0 && latest_work_ns_ <= evicted_until_ns_;
  return keep_last_->count() <= 0 || (latest_work_evicted && latest_work_ns_ >= wanted_from_ns_);
}

std::vector<Segment> TraceStore::Segments() const {
  std::vector<Segment> segments;
  segments.reserve(pieces_.size());
  for (const Piece& piece : pieces_) segments.push_back(piece.segment);
  return segments;
}

}  // namespace gpuprof::impl
