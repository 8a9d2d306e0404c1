// Reads frames back, stepping over damage.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "lib/format/chunk_decoder.h"
#include "lib/format/frame_writer.h"
#include "lib/format/schema.h"
#include "lib/format/storage.h"

namespace gpuprof::impl {

// Where a zstd frame lies. Nothing but its header has been checked.
struct FramePlace {
  const Segment* segment = nullptr;
  std::uint64_t at = 0;
  std::size_t size = 0;
  std::size_t content_size = 0;
};

class PacketHandler {
 public:
  virtual ~PacketHandler() = default;
  // Comes before each packet. If it says yes, the frame is not read.
  virtual bool PassesOver(const FramePlace& /*place*/) { return false; }
  // A failure ends the reading.
  virtual Status OnProcess(PacketId id, ProcessInfo process, std::size_t bytes) = 0;
  virtual Status OnWindow(PacketId id, WindowInfo window, std::size_t bytes) = 0;
  virtual Status OnChunk(PacketId id, const DecodedChunk& chunk) = 0;
  virtual void OnWholeJob() {}
  virtual void OnDamage(const Segment& segment, std::uint64_t bytes) = 0;
};

// Called with the bytes read so far and in all.
using Progress = absl::FunctionRef<void(std::uint64_t, std::uint64_t)>;

// Fails on a read error or a newer major version, but not on damage.
Status ReadFrames(const std::vector<Segment>& segments, PacketHandler& handler, Progress progress);

}  // namespace gpuprof::impl
