// Reads frames back, stepping over damage.
#pragma once

#include <gpuprof/status.h>

#include <cstdint>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "absl/types/span.h"
#include "lib/trace/frame_writer.h"
#include "lib/trace/schema.h"
#include "lib/trace/storage.h"

namespace gpuprof::impl {

// One kind's columns, checked: each is empty or as long as `shape`, whose indexes are in range.
struct RowColumns {
  Kind kind;
  absl::Span<const std::uint32_t> shape;
  absl::Span<const std::int64_t> gap, duration, id, address, value;

  // Calls fn(shape index, row).
  template <class F>
  void ForEach(F fn) const {
    const auto at = [](absl::Span<const std::int64_t> column, std::size_t i) {
      return column.empty() ? 0 : static_cast<std::uint64_t>(column[i]);
    };
    Row row;
    for (std::size_t i = 0; i < shape.size(); ++i) {
      const std::uint64_t start = static_cast<std::uint64_t>(row.end) + at(gap, i);
      row.start = static_cast<std::int64_t>(start);
      row.end = static_cast<std::int64_t>(start + at(duration, i));
      row.id += at(id, i);
      row.address += at(address, i);
      row.value = at(value, i);
      fn(shape[i], row);
    }
  }
};

struct DecodedChunk {
  std::vector<std::string_view> names;  // from 0, which is the empty name
  std::vector<Shape> shapes;            // whose name indexes are in range
  std::vector<RowColumns> kinds;
  std::uint64_t rows = 0;  // of unknown kinds too
};

class PacketHandler {
 public:
  virtual ~PacketHandler() = default;
  // A failure ends the reading.
  virtual Status OnProcess(PacketId id, ProcessInfo process, std::size_t bytes) = 0;
  virtual Status OnWindow(PacketId id, WindowInfo window, std::size_t bytes) = 0;
  virtual Status OnChunk(PacketId id, const DecodedChunk& chunk) = 0;
  virtual void OnDamage(const Segment& segment, std::uint64_t bytes) = 0;
};

// Called with the bytes read so far and in all.
using Progress = absl::FunctionRef<void(std::uint64_t, std::uint64_t)>;

// Fails on a read error or a newer major version, but not on damage.
Status ReadFrames(const std::vector<Segment>& segments, PacketHandler& handler, Progress progress);

}  // namespace gpuprof::impl
