// The parts of decoding a whole trace that the readers of a large one use too.
#pragma once

#include <cstdint>
#include <memory>

#include "lib/analyze/model.h"
#include "lib/format/frame_reader.h"

namespace gpuprof::impl {

inline Event EventFrom(const Row& row, std::uint32_t shape) {
  const bool placed = row.start > 0 && row.start < kEndOfTime;
  const std::int64_t start = placed ? row.start : 0;
  const bool timed =
      placed && row.end >= start && row.end < kEndOfTime && row.end - start < kMaxAmount;
  return {start, timed ? row.end : start - 1, static_cast<std::uint32_t>(row.id), shape};
}

inline MemoryEvent MemoryEventFrom(const Row& row, std::uint32_t shape) {
  return {EventFrom(row, shape), row.address, row.value};
}

inline RangeEvent RangeEventFrom(const Row& row, std::uint32_t shape) {
  RangeEvent range{EventFrom(row, shape),
                   row.id,
                   row.address,
                   static_cast<std::int64_t>(row.value),
                   false,
                   false};
  range.correlation = 0;
  return range;
}

// Takes a trace's packets, and fails once they would take more memory than its limit.
class PacketLoader : public PacketHandler {
 public:
  // After the last packet: gives the model its processes, not yet assembled.
  virtual void MoveProcesses() = 0;
};

std::unique_ptr<PacketLoader> MakePacketLoader(Model& model, std::uint64_t limit);

}  // namespace gpuprof::impl
