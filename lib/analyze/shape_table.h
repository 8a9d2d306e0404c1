// Gives each name and shape one index in a Model, whichever chunks it comes from.
#pragma once

#include <cstdint>
#include <string_view>

#include "absl/container/flat_hash_map.h"
#include "lib/analyze/model.h"

namespace gpuprof::impl {

// What the read limit is charged for a small object with its share of an index.
inline constexpr std::uint64_t kEntryBytes = 96;

// Likewise for a record. The wide kinds are charged for their indexes too.
constexpr std::uint64_t BytesOfRecord(Kind kind) {
  return IsWide(kind) ? 2 * kEntryBytes : sizeof(Event) + 4;
}

class ShapeTable {
 public:
  // `model` has no names or shapes yet.
  explicit ShapeTable(Model& model) : model_(model) { Intern(""); }

  std::uint32_t Intern(std::string_view name) {
    if (const auto found = names_.find(name); found != names_.end()) return found->second;
    bytes_ += kEntryBytes + 4 * name.size();
    const std::string& kept = model_.names.emplace_back(name);
    return names_[kept] = static_cast<std::uint32_t>(model_.names.size() - 1);
  }

  // For a shape whose names are the model's.
  std::uint32_t Intern(const Shape& shape) {
    const auto [entry, added] =
        shapes_.try_emplace(shape, static_cast<std::uint32_t>(model_.shapes.size()));
    if (added) {
      model_.shapes.push_back(shape);
      bytes_ += 4 * sizeof shape;
    }
    return entry->second;
  }

  // For one whose names are indexes into `names`.
  template <class Names>
  std::uint32_t Intern(Shape shape, const Names& names) {
    for (std::uint32_t* name : {&shape.name, &shape.domain, &shape.demangled, &shape.short_name})
      *name = Intern(std::string_view(names[*name]));
    return Intern(shape);
  }

  [[nodiscard]] std::uint64_t bytes() const { return bytes_; }

 private:
  Model& model_;
  absl::flat_hash_map<std::string_view, std::uint32_t> names_;
  absl::flat_hash_map<Shape, std::uint32_t, ShapeHash> shapes_;
  std::uint64_t bytes_ = 0;
};

}  // namespace gpuprof::impl
