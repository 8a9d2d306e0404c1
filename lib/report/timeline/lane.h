// One row of a timeline, and the letters that stand for names in it.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "absl/functional/function_ref.h"
#include "lib/report/timeline/canvas.h"

namespace gpuprof::impl {

// Gives a letter to each of the names that took the most time, and the last symbol to the rest.
class Alphabet {
 public:
  explicit Alphabet(std::string_view symbols) : symbols_(symbols) {}

  void Choose(const std::vector<double>& time_by_shape,
              absl::FunctionRef<std::string(std::uint32_t)> name_of_shape);
  [[nodiscard]] std::size_t Of(const Event& event) const { return by_shape_[event.shape]; }
  void WriteLegend(Canvas& canvas, const char* noun, std::size_t width) const;

 private:
  std::string_view symbols_;
  std::vector<std::string> names_;
  std::size_t others_ = 0;
  std::vector<std::size_t> by_shape_;
};

// Each column shows the symbol that took the most of it.
class Lane {
 public:
  Lane(const Canvas& canvas, std::string_view symbols)
      : canvas_(canvas), symbols_(symbols), time_(canvas.columns() * symbols.size()) {}

  void Add(const Event& event, std::size_t symbol);
  [[nodiscard]] std::string Cells() const;

 private:
  const Canvas& canvas_;
  std::string_view symbols_;
  std::vector<double> time_;
};

struct LabelledRow {
  std::string label;
  std::string cells;
};

}  // namespace gpuprof::impl
