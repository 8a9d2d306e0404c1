// Headers and numbers as text, in nsys's units and with its rounding.
#pragma once

#include <gpuprof/table.h>

#include <string>

#include "lib/report/presentation.h"

namespace gpuprof::impl {

// "Total Time (ns)"
std::string HeaderText(const Column& column, const Style& style);

// Halves round up. Text is made printable, and a blank is empty. JSON keeps every nanosecond and
// byte, and no format rounds a time to zero.
std::string CellText(const Cell& cell, const Column& column, const Style& style, bool with_commas);

// "12.3 GB/s"
std::string HumanRate(double bytes_per_second);

// The same for people, as the table's Presentation has it.
class ShownText {
 public:
  ShownText(const Table& table, const Style& style)
      : presentation_(PresentationOf(table)), style_(style) {}

  [[nodiscard]] std::string Header(const Column& column) const;
  [[nodiscard]] std::string Of(const Cell& cell, const Column& column) const;
  [[nodiscard]] bool IsShortName(const Cell& cell) const;

 private:
  // Whether each cell bears its own unit.
  [[nodiscard]] bool IsReadable(const Column& column) const;

  const Presentation& presentation_;
  const Style& style_;
};

}  // namespace gpuprof::impl
