// Rows gathered into the buffers of Arrow's columnar layout, which a reader wraps as they are.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"

namespace gpuprof::impl {

// Each column begins with its validity bitmap, which is empty if it has no nulls. Then follow
// these. Where all rows of a kInt or a kText have the same value or index, it is given only once.
enum class ColumnType {
  kInt,    // int64 values; Spark has no unsigned types
  kBool,   // a bitmap
  kReal,   // doubles
  kText,   // int32 indices, and their dictionary's int32 offsets and UTF-8 bytes
  kXyz,    // three int64 values a row
  kTexts,  // int32 offsets into a list of indices, and then as for kText
};

struct ColumnSpec {
  const char* key;
  ColumnType type;
  bool nullable;
};

using TextList = std::vector<std::string_view>;

// Takes the fields of record_fields.h, and notes the columns that they need.
class ColumnLister {
 public:
  template <class T>
  void Add(const char* key, T /*number*/) {
    specs_.push_back({key, ColumnType::kInt, std::is_same_v<T, std::uint64_t>});
  }
  template <class T>
  void Add(const char* key, std::optional<T> /*number*/) {
    specs_.push_back({key, ColumnType::kInt, true});
  }
  void Add(const char* key, bool /*value*/) { specs_.push_back({key, ColumnType::kBool, false}); }
  void Add(const char* key, const std::array<std::uint32_t, 3>& /*xyz*/) {
    specs_.push_back({key, ColumnType::kXyz, false});
  }
  void Real(const char* key, double /*number*/) {
    specs_.push_back({key, ColumnType::kReal, false});
  }
  void Name(const char* key, std::string_view text) { Text(key, text); }
  void Text(const char* key, std::string_view /*text*/) {
    specs_.push_back({key, ColumnType::kText, true});
  }
  void Address(const char* key, std::optional<std::uint64_t> /*address*/) { Text(key, {}); }
  void Names(const char* key, const TextList* /*names*/) {
    specs_.push_back({key, ColumnType::kTexts, true});
  }

  [[nodiscard]] const std::vector<ColumnSpec>& specs() const { return specs_; }

 private:
  std::vector<ColumnSpec> specs_;
};

// A column's distinct texts, as valid UTF-8.
class TextDictionary {
 public:
  std::int32_t IndexOf(std::string_view text);
  // For text that stays where it is until Clear. It is known by its address, and so is not read
  // again, however long it is.
  std::int32_t IndexOfLasting(std::string_view text) {
    const Place place{text.data(), text.size()};
    if (place != last_place_ || last_index_ < 0) Find(place);
    return last_index_;
  }
  void Clear() { *this = {}; }

  [[nodiscard]] const std::vector<std::int32_t>& offsets() const { return offsets_; }
  [[nodiscard]] const std::string& bytes() const { return bytes_; }

 private:
  using Place = std::pair<const char*, std::size_t>;
  void Find(Place place);

  std::vector<std::int32_t> offsets_ = {0};
  std::string bytes_;
  absl::flat_hash_map<std::string, std::int32_t> by_text_;
  absl::flat_hash_map<std::pair<std::uintptr_t, std::size_t>, std::int32_t> by_place_;
  Place last_place_;
  std::int32_t last_index_ = -1;
};

// Takes the same fields as the ColumnLister did, in the same order, and then EndRow.
class ColumnBatch {
 public:
  explicit ColumnBatch(const std::vector<ColumnSpec>& specs);

  template <class T>
  void Add(const char* key, T number) {
    if constexpr (std::is_same_v<T, std::uint64_t>) {
      // No size or count is that large, so it is damage. It must not turn negative.
      if (number > std::uint64_t{std::numeric_limits<std::int64_t>::max()})
        return Add(key, std::optional<std::int64_t>());
    }
    Append(static_cast<std::int64_t>(number), Next().ints);
  }
  template <class T>
  void Add(const char* key, std::optional<T> number) {
    number ? Add(key, *number) : Append(std::int64_t{0}, NextAsNull().ints);
  }
  void Add(const char* key, bool value);
  void Add(const char* /*key*/, const std::array<std::uint32_t, 3>& xyz) {
    Column& column = Next();
    for (const std::uint32_t extent : xyz) column.ints.push_back(extent);
  }
  void Real(const char* /*key*/, double number) { Next().reals.push_back(number); }
  // The text must last until Clear.
  void Name(const char* /*key*/, std::string_view text) {
    if (text.empty()) return Append(0, NextAsNull().indices);
    Column& column = Next();
    Append(column.dictionary.IndexOfLasting(text), column.indices);
  }
  void Text(const char* key, std::string_view text);
  void Address(const char* key, std::optional<std::uint64_t> address);
  // Null if they are unknown. They must last as a Name does.
  void Names(const char* key, const TextList* names);

  void EndRow() {
    next_ = 0;
    ++rows_;
  }

  [[nodiscard]] std::size_t rows() const { return rows_; }
  // Whether it has all the rows or the text that it may hold. It then takes no more until Clear.
  [[nodiscard]] bool Full() const;
  // Those of every column in turn. They last until the batch changes.
  [[nodiscard]] std::vector<std::string_view> Buffers() const;
  void Clear();

 private:
  struct Column {
    ColumnType type = ColumnType::kInt;
    std::vector<std::uint8_t> validity;  // empty until its first null
    std::vector<std::int64_t> ints;
    std::vector<double> reals;
    std::vector<std::uint8_t> bits;
    std::vector<std::int32_t> list_offsets = {0};
    std::vector<std::int32_t> indices;
    TextDictionary dictionary;
  };

  Column& Next() { return columns_[next_++]; }
  Column& NextAsNull();

  // Most columns never change, as the pid does not, and filling them would be most of the work.
  template <class T>
  void Append(T value, std::vector<T>& values) const {
    const bool unchanged = values.size() == 1 && values.front() == value;
    if (!unchanged) AppendVaried(value, values);
  }
  // Apart from Append, which is then small enough to be inlined.
  template <class T>
  [[gnu::noinline]] void AppendVaried(T value, std::vector<T>& values) const {
    if (values.size() == 1) values.resize(rows_, T{values.front()});
    values.push_back(value);
  }

  std::vector<Column> columns_;
  std::vector<std::size_t> text_columns_;
  std::size_t next_ = 0;
  std::size_t rows_ = 0;
};

}  // namespace gpuprof::impl
