// Headers and numbers as text, in nsys's units and with its rounding.
#pragma once

#include <gpuprof/table.h>

#include <string>

namespace gpuprof::impl {

// "Total Time (ns)"
std::string HeaderText(const Column& column, const Style& style);

// Halves round up. Text is made printable, and a blank is empty. JSON keeps every nanosecond and
// byte, and no format rounds a time to zero.
std::string CellText(const Cell& cell, const Column& column, const Style& style, bool with_commas);

}  // namespace gpuprof::impl
