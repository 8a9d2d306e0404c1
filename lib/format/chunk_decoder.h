// Reads a Chunk's columns where they lie. Generated code would first copy each into an array.
#pragma once

#include <cstdint>
#include <deque>
#include <string>
#include <string_view>
#include <vector>

#include "lib/format/schema.h"

namespace gpuprof::impl {

// Steps through packed varints that have been counted. An empty column gives zeros.
class VarintReader {
 public:
  explicit VarintReader(std::string_view bytes)
      : at_(bytes.empty() ? nullptr : reinterpret_cast<const std::uint8_t*>(bytes.data())) {}

  std::uint64_t Next() {
    if (at_ == nullptr) return 0;
    std::uint64_t value = *at_++;
    if (value < 128) return value;
    // Most times take two bytes.
    value += (std::uint64_t{*at_++} << 7) - 128;
    if (value < 1 << 14) return value;
    value -= 1 << 14;
    for (unsigned shift = 14;; shift += 7) {
      const std::uint64_t byte = *at_++;
      value |= (byte & 127) << shift % 64;
      if (byte < 128) return value;
    }
  }
  // In two's complement.
  std::uint64_t NextSigned() {
    const std::uint64_t zigzag = Next();
    return zigzag >> 1 ^ (0 - (zigzag & 1));
  }

 private:
  const std::uint8_t* at_;
};

// One kind's columns, checked: each is empty or has `size` values, and shape indexes are in range.
struct RowColumns {
  Kind kind;
  std::size_t size;
  VarintReader shape, gap, duration, id, address, value;

  // Calls fn(shape index, row). Only a wide row has its address and value.
  template <bool kWide = true, class F>
  void ForEach(F fn) const {
    RowColumns rest = *this;
    Row row;
    for (; rest.size > 0; --rest.size) {
      const std::uint64_t start = static_cast<std::uint64_t>(row.end) + rest.gap.NextSigned();
      row.start = static_cast<std::int64_t>(start);
      row.end = static_cast<std::int64_t>(start + rest.duration.NextSigned());
      row.id += rest.id.NextSigned();
      if constexpr (kWide) {
        row.address += rest.address.NextSigned();
        row.value = rest.value.NextSigned();
      }
      fn(static_cast<std::uint32_t>(rest.shape.Next()), row);
    }
  }
};

struct DecodedChunk {
  std::vector<std::string_view> names;  // from 0, which is the empty name
  std::vector<Shape> shapes;            // whose name indexes are in range
  std::vector<RowColumns> kinds;
  std::uint64_t rows = 0;            // of unknown kinds too
  std::deque<std::string> repacked;  // holds the columns that were not stored packed and whole
};

// Fills an empty `chunk`, which then points into `message`. Returns false if its columns or indexes
// do not fit together.
bool DecodeChunk(std::string_view message, DecodedChunk& chunk);

}  // namespace gpuprof::impl
