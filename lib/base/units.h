// Sizes, times and counts as people type them. Standard library only.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpuprof::impl {

// None of these takes a negative number.

// "4096", "64MiB", "1.5 GB". K, M, G and T, alone or with an i, are powers of 1,024.
std::optional<std::int64_t> ParseBytes(std::string_view text);
// "500ms", "10sec", "5m", "1.5 hours". A bare number is seconds.
std::optional<std::int64_t> ParseNanoseconds(std::string_view text);
// Digits, or a whole number with an exponent, such as "1e6" or "2.5e3".
std::optional<std::int64_t> ParseCount(std::string_view text);

// 1, on, true or yes; or their opposites.
std::optional<bool> ParseSwitch(std::string_view text);

}  // namespace gpuprof::impl
