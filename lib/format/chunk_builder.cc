#include "lib/format/chunk_builder.h"

#include <algorithm>
#include <utility>

#include "gpuprof.pb.h"
#include "lib/format/wire.h"

namespace gpuprof::impl {
namespace {

// With these, a chunk stays well under kMaxPacketBytes.
constexpr std::size_t kMaxShapes = 1 << 14;
constexpr std::size_t kMaxNamesBytes = 2 << 20;
constexpr std::size_t kLargeColumnBytes = 2048;

Wire EncodeShape(const Shape& shape) {
  Wire wire;
#define GPUPROF_WRITE(member, Name) wire.Number(format::Shape::k##Name##FieldNumber, shape.member);
  GPUPROF_SHAPE_FIELDS(GPUPROF_WRITE)
#undef GPUPROF_WRITE
  return wire;
}

std::uint64_t Difference(std::int64_t a, std::int64_t b) {
  return static_cast<std::uint64_t>(a) - static_cast<std::uint64_t>(b);
}

}  // namespace

inline void ChunkBuilder::Varints::Add(std::uint64_t value) {
  if (size_ + kMaxVarintBytes > bytes_.size()) bytes_.resize(2 * size_ + 256);
  size_ = static_cast<std::size_t>(PutVarint(value, bytes_.data() + size_) - bytes_.data());
  any_ |= value;
}

std::uint32_t ChunkBuilder::Name(std::string_view name) {
  if (name.empty()) return 0;
  name = name.substr(0, kMaxNameBytes);
  if (const auto found = name_index_.find(name); found != name_index_.end()) return found->second;
  name_bytes_ += names_.emplace_back(name).size();
  return name_index_[names_.back()] = static_cast<std::uint32_t>(names_.size());
}

inline std::uint32_t ChunkBuilder::ShapeIndex(const Shape& shape, std::uint32_t guess) {
  if (guess < shapes_.size() && shapes_[guess] == shape) return guess;
  if (const auto found = shape_index_.find(shape); found != shape_index_.end())
    return found->second;
  shapes_.push_back(shape);
  return shape_index_[shape] = static_cast<std::uint32_t>(shapes_.size() - 1);
}

void ChunkBuilder::Add(Kind kind, const Shape& shape, const Row& row) {
  Columns& columns = columns_[static_cast<std::size_t>(kind)];
  columns.previous_shape = ShapeIndex(shape, columns.previous_shape);
  columns.shape.Add(columns.previous_shape);
  columns.gap.Add(ZigZag(Difference(row.start, columns.previous.end)));
  columns.duration.Add(ZigZag(Difference(row.end, row.start)));
  columns.id.Add(ZigZag(row.id - columns.previous.id));
  if (kind >= Kind::kAllocation) {
    columns.address.Add(ZigZag(row.address - columns.previous.address));
    columns.value.Add(ZigZag(row.value));
  }
  columns.previous = row;

  // A range that is still open comes again, so losing this row would lose nothing.
  const bool repeated = kind == Kind::kRange && (shape.flags & kRangeOpen) != 0;
  if (const auto source = SourceOf(kind, shape); source && !repeated) {
    ++pending_.records[static_cast<std::size_t>(*source)];
  }
  pending_.latest_ns = std::max(pending_.latest_ns, row.end);
  if (++pending_.rows >= max_rows_ || shapes_.size() >= kMaxShapes ||
      name_bytes_ >= kMaxNamesBytes) {
    Cut();
  }
}

void ChunkBuilder::Encode(EncodedChunk& chunk) const {
  using format::Rows;
  Wire wire;
  for (const std::string& name : names_) wire.Bytes(format::Chunk::kNamesFieldNumber, name);
  for (const Shape& shape : shapes_)
    wire.Message(format::Chunk::kShapesFieldNumber, EncodeShape(shape));
  for (std::size_t kind = 0; kind < kKindCount; ++kind) {
    const Columns& columns = columns_[kind];
    if (columns.shape.bytes().empty()) continue;
    Wire rows;
    std::vector<std::size_t> ends;
    rows.Number(Rows::kKindFieldNumber, kind);
    const std::pair<int, const Varints*> fields[] = {
        {Rows::kShapeFieldNumber, &columns.shape},
        {Rows::kGapNsFieldNumber, &columns.gap},
        {Rows::kDurationNsFieldNumber, &columns.duration},
        {Rows::kIdDeltaFieldNumber, &columns.id},
        {Rows::kAddressDeltaFieldNumber, &columns.address},
        {Rows::kValueFieldNumber, &columns.value}};
    for (const auto& [field, column] : fields) {
      if (column->all_zero() && column != &columns.shape) continue;
      rows.Bytes(field, column->bytes());
      if (column->bytes().size() >= kLargeColumnBytes) ends.push_back(rows.bytes().size());
    }
    wire.Length(format::Chunk::kRowsFieldNumber, rows.bytes().size());
    for (const std::size_t end : ends) chunk.column_ends.push_back(wire.bytes().size() + end);
    wire.Raw(rows.bytes());
  }
  chunk.bytes = wire.Take();
}

void ChunkBuilder::Cut() {
  if (pending_.rows == 0) return;
  EncodedChunk chunk = pending_;
  Encode(chunk);
  pending_ = {};
  ++generation_;
  name_index_.clear();
  names_.clear();
  name_bytes_ = 0;
  shape_index_.clear();
  shapes_.clear();
  for (Columns& columns : columns_) {
    for (Varints* column : {&columns.shape, &columns.gap, &columns.duration, &columns.id,
                            &columns.address, &columns.value}) {
      column->Clear();
    }
    columns.previous = {};
  }
  sink_(std::move(chunk));
}

}  // namespace gpuprof::impl
