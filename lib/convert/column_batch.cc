#include "lib/convert/column_batch.h"

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// A batch becomes a row group in Parquet, and is all that the stream's two ends hold.
constexpr std::size_t kRowsInBatch = 1 << 15;
constexpr std::size_t kTextBytesInBatch = 8 << 20;

template <class T>
std::string_view BytesOfVector(const std::vector<T>& values) {
  return {reinterpret_cast<const char*>(values.data()), values.size() * sizeof(T)};
}

std::uint8_t BitOfRow(std::size_t row) { return static_cast<std::uint8_t>(1U << row % 8); }

}  // namespace

std::int32_t TextDictionary::IndexOf(std::string_view text) {
  const auto [entry, added] =
      by_text_.try_emplace(ValidUtf8(text), static_cast<std::int32_t>(by_text_.size()));
  if (added) {
    bytes_ += entry->first;
    offsets_.push_back(static_cast<std::int32_t>(bytes_.size()));
  }
  return entry->second;
}

void TextDictionary::Find(Place place) {
  const auto [entry, added] =
      by_place_.try_emplace({reinterpret_cast<std::uintptr_t>(place.first), place.second});
  if (added) entry->second = IndexOf({place.first, place.second});
  last_place_ = place;
  last_index_ = entry->second;
}

ColumnBatch::ColumnBatch(const std::vector<ColumnSpec>& specs) {
  for (const ColumnSpec& spec : specs) {
    if (spec.type == ColumnType::kText || spec.type == ColumnType::kTexts)
      text_columns_.push_back(columns_.size());
    columns_.emplace_back().type = spec.type;
  }
}

ColumnBatch::Column& ColumnBatch::NextAsNull() {
  Column& column = Next();
  if (column.validity.empty()) column.validity.assign(kRowsInBatch / 8, 0xFF);
  column.validity[rows_ / 8] ^= BitOfRow(rows_);
  return column;
}

void ColumnBatch::Add(const char* /*key*/, bool value) {
  Column& column = Next();
  column.bits.resize(rows_ / 8 + 1);
  if (value) column.bits.back() |= BitOfRow(rows_);
}

void ColumnBatch::Text(const char* /*key*/, std::string_view text) {
  if (text.empty()) return Append(0, NextAsNull().indices);
  Column& column = Next();
  Append(column.dictionary.IndexOf(text), column.indices);
}

void ColumnBatch::Address(const char* key, std::optional<std::uint64_t> address) {
  Text(key, address ? Hex(*address) : "");
}

void ColumnBatch::Names(const char* /*key*/, const TextList* names) {
  Column& column = names != nullptr ? Next() : NextAsNull();
  if (names != nullptr) {
    for (const std::string_view name : *names)
      column.indices.push_back(column.dictionary.IndexOfLasting(name));
  }
  column.list_offsets.push_back(static_cast<std::int32_t>(column.indices.size()));
}

bool ColumnBatch::Full() const {
  std::size_t text_bytes = 0;
  for (const std::size_t index : text_columns_) {
    const Column& column = columns_[index];
    text_bytes += column.dictionary.bytes().size() + BytesOfVector(column.indices).size();
  }
  return rows_ == kRowsInBatch || text_bytes >= kTextBytesInBatch;
}

std::vector<std::string_view> ColumnBatch::Buffers() const {
  std::vector<std::string_view> buffers;
  for (const Column& column : columns_) {
    buffers.push_back(BytesOfVector(column.validity).substr(0, (rows_ + 7) / 8));
    switch (column.type) {
      case ColumnType::kInt:
      case ColumnType::kXyz:
        buffers.push_back(BytesOfVector(column.ints));
        break;
      case ColumnType::kBool:
        buffers.push_back(BytesOfVector(column.bits));
        break;
      case ColumnType::kReal:
        buffers.push_back(BytesOfVector(column.reals));
        break;
      case ColumnType::kTexts:
        buffers.push_back(BytesOfVector(column.list_offsets));
        [[fallthrough]];
      case ColumnType::kText:
        buffers.push_back(BytesOfVector(column.indices));
        buffers.push_back(BytesOfVector(column.dictionary.offsets()));
        buffers.emplace_back(column.dictionary.bytes());
        break;
    }
  }
  return buffers;
}

void ColumnBatch::Clear() {
  rows_ = 0;
  for (Column& column : columns_) {
    column.validity.clear();
    column.ints.clear();
    column.reals.clear();
    column.bits.clear();
    column.list_offsets.resize(1);
    column.indices.clear();
    column.dictionary.Clear();
  }
}

}  // namespace gpuprof::impl
