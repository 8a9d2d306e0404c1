// Turns records into the columns of a Chunk.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <functional>
#include <limits>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "lib/format/extents.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

// A Chunk message, not yet compressed.
struct EncodedChunk {
  std::string bytes;
  std::vector<std::size_t> column_ends;  // of the large columns, which compress best apart
  std::uint64_t rows = 0;
  std::array<std::uint64_t, kSourceCount> records{};
  // Every row lies between these. A row whose start is unknown makes the first 0.
  std::int64_t earliest_ns = std::numeric_limits<std::int64_t>::max();
  std::int64_t latest_ns = 0;
  std::vector<Extent> extents;  // may be empty
};

// Not thread-safe.
class ChunkBuilder {
 public:
  using Sink = std::function<void(EncodedChunk)>;
  explicit ChunkBuilder(Sink sink, std::size_t max_rows = 1 << 16)
      : sink_(std::move(sink)), max_rows_(max_rows) {}
  ChunkBuilder(const ChunkBuilder&) = delete;
  ChunkBuilder& operator=(const ChunkBuilder&) = delete;

  // A name's index, good until generation() changes, which Add and Cut may cause.
  std::uint32_t Name(std::string_view name);
  [[nodiscard]] std::uint64_t generation() const { return generation_; }

  void Add(Kind kind, const Shape& shape, const Row& row);
  void set_max_rows(std::size_t rows) { max_rows_ = rows; }
  // Hands the rows so far, if there are any, to the sink.
  void Cut();

 private:
  class Varints {
   public:
    // Adding does not check for room.
    void MakeRoom(std::size_t values);
    void Add(std::uint64_t value);
    void AddTime(std::uint64_t value);
    void Clear() { end_ = bytes_.data(); }
    [[nodiscard]] std::string_view bytes() const {
      return {reinterpret_cast<const char*>(bytes_.data()),
              static_cast<std::size_t>(end_ - bytes_.data())};
    }

   private:
    std::vector<std::uint8_t> bytes_;
    std::uint8_t* end_ = nullptr;
  };
  struct Columns {
    Varints shape, gap, duration, id, address, value;
    std::size_t rows = 0;
    Row previous;
    std::uint32_t previous_shape = 0;

    void MakeRoom();
    std::array<Varints*, 6> All() { return {&shape, &gap, &duration, &id, &address, &value}; }
  };

  std::uint32_t FindShape(const Shape& shape, std::uint32_t previous);
  void AddWide(Columns& columns, Kind kind, const Shape& shape, const Row& row);
  void Encode(EncodedChunk& chunk) const;
  [[nodiscard]] std::vector<Extent> Extents() const;

  Sink sink_;
  std::size_t max_rows_;
  std::uint64_t generation_ = 1;
  std::deque<std::string> names_;
  std::unordered_map<std::string_view, std::uint32_t> name_index_;
  std::size_t name_bytes_ = 0;
  bool tables_full_ = false;  // of names or of shapes
  std::vector<Shape> shapes_;
  std::vector<std::uint32_t> followers_;  // by shape, the one that came after it last time
  std::unordered_map<Shape, std::uint32_t, ShapeHash> shape_index_;
  std::array<Columns, kKindCount> columns_;
  EncodedChunk pending_;
};

}  // namespace gpuprof::impl
