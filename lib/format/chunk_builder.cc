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
constexpr std::size_t kRowsAtOnce = 256;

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

void ChunkBuilder::Varints::MakeRoom(std::size_t values) {
  const std::size_t used = bytes().size();
  bytes_.resize(std::max(bytes_.size(), used + values * kMaxVarintBytes));
  end_ = bytes_.data() + used;
}

[[gnu::noinline]] void ChunkBuilder::Columns::MakeRoom() {
  for (Varints* column : All()) column->MakeRoom(kRowsAtOnce);
}

inline void ChunkBuilder::Varints::Add(std::uint64_t value) { end_ = PutVarint(value, end_); }

// Times take one byte or two at random, so a branch between those would often be mispredicted.
inline void ChunkBuilder::Varints::AddTime(std::uint64_t value) {
  if (value >= 1 << 14) return Add(value);
  std::uint8_t* out = end_;
  const std::uint64_t second = value >= 128 ? 1 : 0;
  out[0] = static_cast<std::uint8_t>(value | second << 7);
  out[1] = static_cast<std::uint8_t>(value >> 7);
  end_ = out + 1 + second;
}

std::uint32_t ChunkBuilder::Name(std::string_view name) {
  if (name.empty()) return 0;
  name = name.substr(0, kMaxNameBytes);
  if (const auto found = name_index_.find(name); found != name_index_.end()) return found->second;
  name_bytes_ += names_.emplace_back(name).size();
  tables_full_ |= name_bytes_ >= kMaxNamesBytes;
  return name_index_[names_.back()] = static_cast<std::uint32_t>(names_.size());
}

std::uint32_t ChunkBuilder::FindShape(const Shape& shape, std::uint32_t previous) {
  const auto [entry, added] =
      shape_index_.try_emplace(shape, static_cast<std::uint32_t>(shapes_.size()));
  if (added) {
    shapes_.push_back(shape);
    followers_.push_back(entry->second);
    tables_full_ |= shapes_.size() >= kMaxShapes;
  }
  if (previous < shapes_.size()) followers_[previous] = entry->second;
  return entry->second;
}

[[gnu::noinline]] void ChunkBuilder::AddWide(Columns& columns, Kind kind, const Shape& shape,
                                             const Row& row) {
  columns.address.Add(ZigZag(row.address - std::exchange(columns.previous.address, row.address)));
  columns.value.Add(ZigZag(row.value));
  // A range that is still open comes again, so losing this row would lose nothing.
  const bool repeated = kind == Kind::kRange && (shape.flags & kRangeOpen) != 0;
  if (const auto source = SourceOf(kind, shape); source && !repeated)
    ++pending_.records[IndexOf(*source)];
}

void ChunkBuilder::Add(Kind kind, const Shape& shape, const Row& row) {
  Columns& columns = columns_[IndexOf(kind)];
  if (columns.rows++ % kRowsAtOnce == 0) columns.MakeRoom();
  if (IsWide(kind)) AddWide(columns, kind, shape, row);
  // Programs loop, so a shape is most often the one that followed its predecessor before.
  const std::uint32_t previous = columns.previous_shape;
  const bool again = previous < followers_.size() && shapes_[followers_[previous]] == shape;
  columns.previous_shape = again ? followers_[previous] : FindShape(shape, previous);
  columns.shape.Add(columns.previous_shape);
  columns.gap.AddTime(ZigZag(Difference(row.start, std::exchange(columns.previous.end, row.end))));
  columns.duration.AddTime(ZigZag(Difference(row.end, row.start)));
  columns.id.Add(ZigZag(row.id - std::exchange(columns.previous.id, row.id)));
  pending_.earliest_ns = std::min(pending_.earliest_ns, row.start);
  // Work that was still running has a start and no end.
  pending_.latest_ns = std::max(pending_.latest_ns, std::max(row.start, row.end));
  if (++pending_.rows >= max_rows_ || tables_full_) Cut();
}

void ChunkBuilder::Encode(EncodedChunk& chunk) const {
  using format::Rows;
  Wire wire;
  for (const std::string& name : names_) wire.Bytes(format::Chunk::kNamesFieldNumber, name);
  for (const Shape& shape : shapes_)
    wire.Message(format::Chunk::kShapesFieldNumber, EncodeShape(shape));
  for (const KindRow& row : kKindTable) {
    const Kind kind = row.kind;
    const Columns& columns = columns_[IndexOf(kind)];
    if (columns.rows == 0) continue;
    // AddWide has counted the wide kinds, whose source may depend on the shape.
    const std::optional<Source> source = SourceOf(kind, {});
    if (source && !IsWide(kind)) chunk.records[IndexOf(*source)] += columns.rows;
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
      const bool all_zero = column->bytes().find_first_not_of('\0') == std::string_view::npos;
      if (all_zero && column != &columns.shape) continue;
      rows.Bytes(field, column->bytes());
      if (column->bytes().size() >= kLargeColumnBytes) ends.push_back(rows.bytes().size());
    }
    wire.Length(format::Chunk::kRowsFieldNumber, rows.bytes().size());
    for (const std::size_t end : ends) chunk.column_ends.push_back(wire.bytes().size() + end);
    wire.Raw(rows.bytes());
  }
  chunk.bytes = wire.Take();
}

std::vector<Extent> ChunkBuilder::Extents() const {
  if (pending_.rows < kLeastRowsForExtents) return {};
  std::vector<std::string_view> names = {""};
  names.insert(names.end(), names_.begin(), names_.end());
  std::vector<Extent> extents;
  for (const KindRow& row : kKindTable) {
    const Columns& columns = columns_[IndexOf(row.kind)];
    if (columns.rows == 0) continue;
    const auto read = [](const Varints& column) { return VarintReader(column.bytes()); };
    AddExtents(
        {row.kind, columns.rows, read(columns.shape), read(columns.gap), read(columns.duration),
         read(columns.id), read(columns.address), read(columns.value)},
        shapes_, names, extents);
  }
  if (extents.size() > kMostStatedExtents) return {};
  return extents;
}

void ChunkBuilder::Cut() {
  if (pending_.rows == 0) return;
  EncodedChunk chunk = pending_;
  chunk.earliest_ns = std::max<std::int64_t>(chunk.earliest_ns, 0);
  Encode(chunk);
  chunk.extents = Extents();
  pending_ = {};
  ++generation_;
  name_index_.clear();
  names_.clear();
  name_bytes_ = 0;
  tables_full_ = false;
  shape_index_.clear();
  shapes_.clear();
  followers_.clear();
  for (Columns& columns : columns_) {
    for (Varints* column : columns.All()) column->Clear();
    columns.previous = {};
    columns.rows = 0;
  }
  sink_(std::move(chunk));
}

}  // namespace gpuprof::impl
