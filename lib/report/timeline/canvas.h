// Rows of characters under a time axis. Plain ASCII, so that it survives any log.
#pragma once

#include <algorithm>
#include <cstdint>
#include <string>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

struct TimeSpan {
  std::int64_t begin = kEndOfTime;
  std::int64_t end = 0;

  [[nodiscard]] bool empty() const { return end < begin; }
  void Include(const Event& event) {
    if (!event.timed()) return;
    begin = std::min(begin, event.start);
    end = std::max(end, event.end);
  }
};

struct Look {
  TimeSpan span;
  std::size_t width = 120;
  bool color = false;
  bool zoomed = false;  // the user chose the span
};

class Canvas {
 public:
  Canvas(const Model& model, const Look& look);

  [[nodiscard]] std::size_t columns() const { return columns_; }
  [[nodiscard]] double column_ns() const { return column_ns_; }

  [[nodiscard]] bool Shows(const Event& event) const {
    return event.timed() && event.end >= look_.span.begin && event.start <= look_.span.end;
  }
  // Calls fn(column, the event's nanoseconds in it) for each column that it touches.
  template <class F>
  void Spread(const Event& event, F fn) const {
    if (!Shows(event)) return;
    const auto from =
        static_cast<double>(std::max(event.start, look_.span.begin) - look_.span.begin);
    const auto to = static_cast<double>(std::min(event.end, look_.span.end) - look_.span.begin);
    auto column = std::min(static_cast<std::size_t>(from / column_ns_), columns_ - 1);
    do {
      const double left = static_cast<double>(column) * column_ns_;
      fn(column, std::max(0.0, std::min(to, left + column_ns_) - std::max(from, left)));
    } while (++column < columns_ && static_cast<double>(column) * column_ns_ < to);
  }

  void Paragraph(const std::string& text, const std::string& prefix = "");
  void Axis();
  void Row(const std::string& label, const std::string& cells);
  // A row of words in place of cells.
  void Remark(const std::string& label, const std::string& text);
  void Legend(char symbol, const std::string& name);
  std::string Take() { return std::move(out_); }

 private:
  [[nodiscard]] std::string Label(const std::string& label) const;
  [[nodiscard]] std::string Painted(const std::string& cells) const;

  const Model& model_;
  Look look_;
  std::size_t label_width_;
  std::size_t columns_;
  double column_ns_;
  std::string out_;
};

}  // namespace gpuprof::impl
