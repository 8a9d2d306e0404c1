// How the rows of kMetricSample and kCounter hold a number: the row's value is its digits, and the
// shape's type says how many of them follow the point.
#pragma once

#include <cmath>
#include <cstdint>
#include <optional>

#include "lib/format/shape.h"

namespace gpuprof::impl {

// For Row::value. Nothing for NaN or for a number that does not fit, which then gets no row.
inline std::optional<std::uint64_t> EncodeDecimal(double number, std::uint32_t places) {
  const double digits = std::round(number * std::pow(10.0, places));
  const bool fits = std::abs(digits) < 0x1p63;
  if (!fits) return std::nullopt;
  return static_cast<std::uint64_t>(static_cast<std::int64_t>(digits));
}

inline double DecodeDecimal(const Shape& shape, std::uint64_t value) {
  const auto digits = static_cast<double>(static_cast<std::int64_t>(value));
  return shape.type == 0 ? digits : digits / std::pow(10.0, shape.type);
}

}  // namespace gpuprof::impl
