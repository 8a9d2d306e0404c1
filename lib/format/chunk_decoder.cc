#include "lib/format/chunk_decoder.h"

#include <algorithm>
#include <array>
#include <cstring>
#include <optional>

#include "gpuprof.pb.h"
#include "lib/format/fields.h"

namespace gpuprof::impl {
namespace {

using format::Rows;

struct StoredRows {
  std::uint64_t kind = 0;
  std::array<std::string_view, Rows::kValueFieldNumber + 1> columns;  // by field number
};

// Nothing unless each column is one packed field.
std::optional<StoredRows> FindColumns(std::string_view message) {
  StoredRows rows;
  bool packed = true;
  const bool sound = ForEachField(message, [&](const Field& field) {
    if (field.number == Rows::kKindFieldNumber) {
      rows.kind = field.value;
    } else if (field.number <= Rows::kValueFieldNumber) {
      std::string_view& column = rows.columns[static_cast<std::size_t>(field.number)];
      packed = packed && field.delimited && column.empty();
      column = field.bytes;
    }
  });
  return sound && packed ? std::optional(rows) : std::nullopt;
}

// Nothing if the last one is cut.
std::optional<std::size_t> CountVarints(std::string_view bytes) {
  if (!bytes.empty() && (bytes.back() & 128) != 0) return std::nullopt;
  constexpr std::uint64_t kOnes = 0x0101010101010101;
  std::size_t count = bytes.size();
  for (; bytes.size() >= 8; bytes.remove_prefix(8)) {
    std::uint64_t word = 0;
    std::memcpy(&word, bytes.data(), 8);
    count -= (word >> 7 & kOnes) * kOnes >> 56;  // adds up the bytes' high bits
  }
  for (const char byte : bytes) count -= (byte & 128) != 0 ? 1 : 0;
  return count;
}

bool AddRows(std::string_view message, DecodedChunk& chunk) {
  std::optional<StoredRows> rows = FindColumns(message);
  // Protobuf also lets a writer split a column, or leave it unpacked.
  if (Rows parsed; !rows && Parse(message, parsed))
    rows = FindColumns(chunk.repacked.emplace_back(parsed.SerializeAsString()));
  if (!rows) return false;
  const std::optional<std::size_t> size = CountVarints(rows->columns[Rows::kShapeFieldNumber]);
  if (!size) return false;
  chunk.rows += *size;
  if (rows->kind >= kKindCount) return true;
  for (const std::string_view column : rows->columns) {
    if (!column.empty() && CountVarints(column) != size) return false;
  }
  const auto column = [&](std::size_t field) { return VarintReader(rows->columns[field]); };
  VarintReader shapes = column(Rows::kShapeFieldNumber);
  for (std::size_t i = 0; i < *size; ++i) {
    if (shapes.Next() >= chunk.shapes.size()) return false;
  }
  chunk.kinds.push_back({static_cast<Kind>(rows->kind), *size, column(Rows::kShapeFieldNumber),
                         column(Rows::kGapNsFieldNumber), column(Rows::kDurationNsFieldNumber),
                         column(Rows::kIdDeltaFieldNumber), column(Rows::kAddressDeltaFieldNumber),
                         column(Rows::kValueFieldNumber)});
  return true;
}

bool AddShape(std::string_view message, DecodedChunk& chunk) {
  format::Shape stored;
  if (!Parse(message, stored)) return false;
  Shape& shape = chunk.shapes.emplace_back();
#define GPUPROF_READ(member, Name) shape.member = stored.member();
  GPUPROF_SHAPE_FIELDS(GPUPROF_READ)
#undef GPUPROF_READ
  return std::max({shape.name, shape.domain, shape.demangled, shape.short_name}) <
         chunk.names.size();
}

bool AddName(std::string_view name, DecodedChunk& chunk) {
  chunk.names.push_back(name);
  return true;
}

}  // namespace

bool DecodeChunk(std::string_view message, DecodedChunk& chunk) {
  // Each refers to the one before, in whatever order they are stored.
  const auto add_all = [&](int number, bool (*add)(std::string_view, DecodedChunk&)) {
    bool added = true;
    const bool sound = ForEachField(message, [&](const Field& field) {
      if (field.number == number && field.delimited) added = added && add(field.bytes, chunk);
    });
    return sound && added;
  };
  chunk.names.emplace_back();
  return add_all(format::Chunk::kNamesFieldNumber, AddName) &&
         add_all(format::Chunk::kShapesFieldNumber, AddShape) &&
         add_all(format::Chunk::kRowsFieldNumber, AddRows);
}

}  // namespace gpuprof::impl
