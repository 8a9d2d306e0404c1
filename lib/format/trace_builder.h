// Makes one process's frames from records that are already at hand, as an importer has them.
#pragma once

#include <cstdint>
#include <vector>

#include "lib/format/chunk_builder.h"
#include "lib/format/frame_writer.h"
#include "lib/format/storage.h"

namespace gpuprof::impl {

class TraceBuilder {
 public:
  explicit TraceBuilder(int level = 1, std::size_t rows_per_chunk = 1 << 16);

  ChunkBuilder& chunks() { return chunks_; }
  // Of the frames that hold the chunks so far.
  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }
  // Closes `window` over every row that was added.
  std::vector<Segment> Finish(const ProcessInfo& process, WindowInfo window);

 private:
  FrameWriter frames_;
  ChunkBuilder chunks_;
  PacketId id_{NewStreamId(), 0};
  std::uint64_t rows_ = 0;
  std::uint64_t bytes_ = 0;
  std::vector<Segment> segments_;
};

}  // namespace gpuprof::impl
