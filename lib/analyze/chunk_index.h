// All that is known of a large trace before any of its records is held: its processes and windows,
// and where each chunk lies in the file, in time and among the ids.
#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <map>
#include <memory>
#include <vector>

#include "lib/analyze/chunk_fetcher.h"
#include "lib/analyze/model.h"

namespace gpuprof::impl {

struct IndexedChunk {
  FramePlace place;
  std::vector<Extent> stated;  // by its head; empty once its rows have borne them out
};

struct IndexedExtent : Extent {
  std::size_t chunk = 0;  // a place in ChunkIndex::chunks
};

// The extents of one kind in one process, in the order of the file.
class ExtentList {
 public:
  void Add(const IndexedExtent& extent);

  [[nodiscard]] const std::vector<IndexedExtent>& all() const { return all_; }
  [[nodiscard]] bool empty() const { return all_.empty(); }

  // The chunks, each once, that have an extent for which `wanted` holds. That is first asked about
  // the bounds of a block of extents, and the block is passed over if it says no.
  template <class F>
  [[nodiscard]] std::vector<std::size_t> ChunksWhere(F wanted) const {
    std::vector<std::size_t> chunks;
    for (std::size_t block = 0; block < blocks_.size(); ++block) {
      if (!wanted(blocks_[block])) continue;
      for (std::size_t i = block * kBlock; i < std::min(all_.size(), (block + 1) * kBlock); ++i) {
        // Open ranges come again and again, and those that matter are found once for all.
        if (all_[i].Has(Extent::kOpen) || !wanted(all_[i])) continue;
        if (chunks.empty() || chunks.back() != all_[i].chunk) chunks.push_back(all_[i].chunk);
      }
    }
    return chunks;
  }

 private:
  static constexpr std::size_t kBlock = 256;

  std::vector<IndexedExtent> all_;
  std::vector<Extent> blocks_;
};

struct ProcessExtents {
  std::array<ExtentList, kKindCount> by_kind;

  [[nodiscard]] const ExtentList& Of(Kind kind) const { return by_kind[IndexOf(kind)]; }
};

struct ChunkIndex {
  Model model;  // with no records, and not assembled
  std::vector<IndexedChunk> chunks;
  std::map<std::uint64_t, ProcessExtents> extents;  // by stream; every process has an entry
};

// Reads all but the chunks that state their extents, or those too unless `trusts_heads`. The index
// points into `segments`. Throws StatusError.
std::unique_ptr<ChunkIndex> IndexChunks(const std::vector<Segment>& segments, bool trusts_heads,
                                        std::uint64_t limit, const DecodeHooks& hooks);

// Fetches a chunk, and throws FalseChunkHead if its head has misstated it.
std::unique_ptr<FetchedChunk> FetchChecked(ChunkFetcher& fetcher, const IndexedChunk& chunk);

// About how much memory a whole read would take, from the frames' heads alone. Throws StatusError.
std::uint64_t EstimateModelBytes(const std::vector<Segment>& segments);

}  // namespace gpuprof::impl
