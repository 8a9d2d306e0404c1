#include "lib/analyze/chunk_index.h"

#include <optional>
#include <set>
#include <utility>

#include "lib/analyze/decode.h"
#include "lib/analyze/read_limit.h"
#include "lib/analyze/shape_table.h"
#include "lib/base/guard.h"

namespace gpuprof::impl {
namespace {

class Indexer final : public PacketHandler {
 public:
  Indexer(ChunkIndex& index, bool trusts_heads, std::uint64_t limit)
      : index_(index),
        trusts_heads_(trusts_heads),
        loader_(MakePacketLoader(index.model, limit)),
        allowance_("The index of this trace's chunks", "Read fewer files at once") {}

  bool PassesOver(const FramePlace& place) override {
    place_ = place;
    std::optional<ChunkHead> head = trusts_heads_ ? fetcher_.Peek(place) : std::nullopt;
    if (!head || !fetcher_.EndsAtMarker(place)) return false;
    std::uint64_t rows = 0;
    for (const Extent& extent : head->extents) rows += extent.rows;
    if (Status added = Add(head->id, rows, std::move(head->extents), true); !added.ok())
      throw StatusError(added);
    return true;
  }
  Status OnProcess(PacketId id, ProcessInfo process, std::size_t bytes) override {
    return loader_->OnProcess(id, std::move(process), bytes);
  }
  Status OnWindow(PacketId id, WindowInfo window, std::size_t bytes) override {
    return loader_->OnWindow(id, std::move(window), bytes);
  }
  Status OnChunk(PacketId id, const DecodedChunk& chunk) override {
    return Add(id, chunk.rows, ExtentsOf(chunk), false);
  }
  void OnWholeJob() override { loader_->OnWholeJob(); }
  void OnDamage(const Segment& segment, std::uint64_t bytes) override {
    loader_->OnDamage(segment, bytes);
  }

  void Finish() {
    loader_->MoveProcesses();
    for (const Process& process : index_.model.processes)
      index_.extents.try_emplace(process.stream_id);
  }

 private:
  Status Add(PacketId id, std::uint64_t rows, std::vector<Extent> extents, bool only_stated) {
    if (!seen_.emplace(id.stream, id.sequence).second) return {};
    allowance_.Charge(2 * kEntryBytes + 2 * extents.size() * sizeof(IndexedExtent));
    const auto unknown = [](const Extent& extent) { return extent.kind >= kKindCount; };
    extents.erase(std::remove_if(extents.begin(), extents.end(), unknown), extents.end());
    for (const Extent& extent : extents)
      index_.extents[id.stream].by_kind[extent.kind].Add({extent, index_.chunks.size()});
    index_.chunks.push_back({place_, only_stated ? std::move(extents) : std::vector<Extent>()});
    // The loader needs only the count, to tell which windows lack chunks.
    DecodedChunk counted;
    counted.rows = rows;
    return loader_->OnChunk(id, counted);
  }

  ChunkIndex& index_;
  const bool trusts_heads_;
  const std::unique_ptr<PacketLoader> loader_;
  Allowance allowance_;
  ChunkFetcher fetcher_;
  FramePlace place_;                                        // of the frame that is being read
  std::set<std::pair<std::uint64_t, std::uint64_t>> seen_;  // streams and sequences
};

class Estimator final : public PacketHandler {
 public:
  bool PassesOver(const FramePlace& place) override {
    // Of many frames, a sample will do. Its stride is odd, as chunks often alternate.
    constexpr std::uint64_t kAllAtFirst = 256, kStride = 7;
    all_content_ += place.content_size;
    const bool sampled = frames_ < kAllAtFirst || frames_ % kStride == 0;
    ++frames_;
    if (!sampled) return true;
    sampled_content_ += place.content_size;
    sampled_bytes_ += BytesOfFrame(place);
    return true;
  }
  Status OnProcess(PacketId, ProcessInfo, std::size_t) override { return {}; }
  Status OnWindow(PacketId, WindowInfo, std::size_t) override { return {}; }
  Status OnChunk(PacketId, const DecodedChunk&) override { return {}; }
  void OnDamage(const Segment&, std::uint64_t) override {}

  [[nodiscard]] std::uint64_t bytes() const {
    if (sampled_content_ == 0) return 0;
    const double scale = static_cast<double>(all_content_) / static_cast<double>(sampled_content_);
    return static_cast<std::uint64_t>(std::min(scale * static_cast<double>(sampled_bytes_), 1e18));
  }

 private:
  std::uint64_t BytesOfFrame(const FramePlace& place) {
    // A narrow row of a real trace takes 5 to 8 bytes before it is compressed.
    constexpr std::uint64_t kStoredRowBytes = 7;
    const std::optional<ChunkHead> head = fetcher_.Peek(place);
    if (!head) return place.content_size / kStoredRowBytes * BytesOfRecord(Kind::kKernel);
    std::uint64_t bytes = 0;
    for (const Extent& extent : head->extents) {
      if (extent.kind < kKindCount)
        bytes += extent.rows * BytesOfRecord(static_cast<Kind>(extent.kind));
    }
    return bytes;
  }

  ChunkFetcher fetcher_;
  std::uint64_t frames_ = 0;
  std::uint64_t all_content_ = 0, sampled_content_ = 0, sampled_bytes_ = 0;
};

}  // namespace

void ExtentList::Add(const IndexedExtent& extent) {
  if (all_.size() % kBlock == 0) blocks_.emplace_back();
  all_.push_back(extent);
  if (extent.Has(Extent::kOpen)) return;
  Extent& block = blocks_.back();
  block.first_ns = std::min(block.first_ns, extent.first_ns);
  block.last_ns = std::max(block.last_ns, extent.last_ns);
  if (extent.last_id == 0) return;
  block.first_id = block.last_id == 0 ? extent.first_id : std::min(block.first_id, extent.first_id);
  block.last_id = std::max(block.last_id, extent.last_id);
}

std::unique_ptr<ChunkIndex> IndexChunks(const std::vector<Segment>& segments, bool trusts_heads,
                                        std::uint64_t limit, const DecodeHooks& hooks) {
  auto index = std::make_unique<ChunkIndex>();
  Indexer indexer(*index, trusts_heads, limit);
  const Status read = ReadFrames(segments, indexer, [&](std::uint64_t done, std::uint64_t total) {
    if (hooks.progress) hooks.progress(done, total);
  });
  if (!read.ok()) throw StatusError(read);
  indexer.Finish();
  return index;
}

std::unique_ptr<FetchedChunk> FetchChecked(ChunkFetcher& fetcher, const IndexedChunk& chunk) {
  std::unique_ptr<FetchedChunk> fetched = fetcher.Fetch(chunk.place);
  if (!chunk.stated.empty() && ExtentsOf(fetched->decoded) != chunk.stated) throw FalseChunkHead();
  return fetched;
}

std::uint64_t EstimateModelBytes(const std::vector<Segment>& segments) {
  Estimator estimator;
  const Status read = ReadFrames(segments, estimator, [](std::uint64_t, std::uint64_t) {});
  if (!read.ok()) throw StatusError(read);
  return estimator.bytes();
}

}  // namespace gpuprof::impl
