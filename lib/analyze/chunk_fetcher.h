// Reads single chunks, or only their extents, from where they lie in a trace.
#pragma once

#include <exception>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/format/extents.h"
#include "lib/format/frame_reader.h"

struct ZSTD_DCtx_s;

namespace gpuprof::impl {

// What a frame's first bytes say of its chunk.
struct ChunkHead {
  PacketId id;
  std::vector<Extent> extents;
};

struct FetchedChunk {
  std::string content;
  DecodedChunk decoded;  // which points into that
};

// A chunk that had been passed over is damaged, or is not what its head says.
class FalseChunkHead final : public std::exception {
 public:
  [[nodiscard]] const char* what() const noexcept override {
    return "the trace changed while it was read";
  }
};

// In the order of the kinds' first rows.
std::vector<Extent> ExtentsOf(const DecodedChunk& chunk);

// Not thread-safe. Throws StatusError if a file cannot be read.
class ChunkFetcher {
 public:
  ChunkFetcher();
  ChunkFetcher(const ChunkFetcher&) = delete;
  ChunkFetcher& operator=(const ChunkFetcher&) = delete;
  ~ChunkFetcher();

  // Nothing unless the frame states extents that are possible, and their checksum fits.
  std::optional<ChunkHead> Peek(const FramePlace& place);
  // Throws FalseChunkHead unless the frame holds a sound chunk.
  std::unique_ptr<FetchedChunk> Fetch(const FramePlace& place);
  // Whether another frame or the file's end comes right after it, which bears its length out.
  bool EndsAtMarker(const FramePlace& place);

 private:
  std::string_view Read(const FramePlace& place, std::uint64_t skip, std::size_t count);

  ZSTD_DCtx_s* context_;
  std::string buffer_;
};

}  // namespace gpuprof::impl
