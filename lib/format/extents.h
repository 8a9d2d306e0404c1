// Where a chunk's rows lie in time and among the ids, so that a reader can tell whether it needs
// the chunk. proto/gpuprof.proto documents each field.
#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>
#include <string_view>
#include <tuple>
#include <vector>

#include "lib/format/chunk_decoder.h"

namespace gpuprof::impl {

// A smaller chunk is as soon read as looked at, and its extents would only fill the file.
inline constexpr std::size_t kLeastRowsForExtents = 256;
// With more than these, a chunk states none.
inline constexpr std::size_t kMostStatedExtents = 64;
// The marker, the length and the blocks with that many extents fit in these first bytes of a frame.
inline constexpr std::size_t kFrameHeadBytes = 4096;

struct Extent {
  enum Mark : std::uint32_t { kUnplaced = 1, kOpen = 2, kMayLaunch = 4, kMayCapture = 8 };

  std::uint32_t kind = 0;  // a later version may have more than Kind names
  std::uint32_t marks = 0;
  std::uint32_t thread = 0;
  std::uint64_t rows = 0;
  std::int64_t first_ns = std::numeric_limits<std::int64_t>::max();
  std::int64_t last_ns = 0;
  std::uint64_t first_id = 0;
  std::uint64_t last_id = 0;

  [[nodiscard]] bool Is(Kind other) const { return kind == IndexOf(other); }
  [[nodiscard]] bool Has(Mark mark) const { return (marks & mark) != 0; }
  [[nodiscard]] auto Fields() const {
    return std::tie(kind, marks, thread, rows, first_ns, last_ns, first_id, last_id);
  }
  bool operator==(const Extent& other) const { return Fields() == other.Fields(); }
};

// Appends those of one kind's rows. `names` are the chunk's, from 0, which is the empty name.
void AddExtents(const RowColumns& rows, const std::vector<Shape>& shapes,
                const std::vector<std::string_view>& names, std::vector<Extent>& extents);

// zstd's checksum comes at the end of a frame, which a reader that skips the chunk never sees.
std::uint64_t ChecksumOf(std::uint64_t stream, std::uint64_t sequence,
                         const std::vector<Extent>& extents);

}  // namespace gpuprof::impl
