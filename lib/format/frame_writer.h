// Wraps chunks and metadata as frames: a marker and a compressed Packet, ready for a file.
#pragma once

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "lib/format/chunk_builder.h"
#include "lib/format/schema.h"

struct ZSTD_CCtx_s;

namespace gpuprof::impl {

using Frame = std::shared_ptr<const std::string>;

struct PacketId {
  std::uint64_t stream = 0;
  std::uint64_t sequence = 0;
};

// A stream id that no other process or import has.
std::uint64_t NewStreamId();

// Not thread-safe. Throws std::bad_alloc if zstd runs out of memory.
class FrameWriter {
 public:
  explicit FrameWriter(int level = 1);
  FrameWriter(const FrameWriter&) = delete;
  FrameWriter& operator=(const FrameWriter&) = delete;
  ~FrameWriter();

  Frame Write(PacketId id, const EncodedChunk& chunk);
  Frame Write(PacketId id, const WindowInfo& window);
  Frame Write(PacketId id, const ProcessInfo& process);
  // Says that the frames around it stand for a whole job.
  Frame WriteWholeJob();

 private:
  // `block_ends` count from the beginning of `head`.
  Frame Compress(std::string_view head, std::string_view content,
                 const std::vector<std::size_t>& block_ends = {});

  ZSTD_CCtx_s* context_;
  std::string buffer_;
};

}  // namespace gpuprof::impl
