// Sizes, times and counts as people type them. Standard library only.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>

namespace gpuprof::impl {

// None of these takes a negative number.

// "4096", "64MiB", "1.5 GB". K, M and G alone are powers of 1,024.
std::optional<std::int64_t> ParseBytes(std::string_view text);
// "500ms", "2s", "1.5 min". A bare number is seconds.
std::optional<std::int64_t> ParseNanoseconds(std::string_view text);
// Digits alone.
std::optional<std::int64_t> ParseCount(std::string_view text);

}  // namespace gpuprof::impl
