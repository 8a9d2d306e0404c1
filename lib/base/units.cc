#include "lib/base/units.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

namespace gpuprof::impl {
namespace {

struct Suffix {
  std::string_view name;
  double factor;
};

std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r")));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

std::optional<std::int64_t> ParseWithSuffix(std::string_view text,
                                            std::initializer_list<Suffix> suffixes) {
  text = Trimmed(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !(number >= 0)) return std::nullopt;
  std::string unit(Trimmed(text.substr(static_cast<std::size_t>(end - text.data()))));
  for (char& c : unit) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  for (const Suffix& suffix : suffixes) {
    // Saturates far above any real value, and far enough below overflow to be added to a clock.
    if (suffix.name == unit) return std::llround(std::min(number * suffix.factor, 2e18));
  }
  return std::nullopt;
}

}  // namespace

std::optional<std::int64_t> ParseBytes(std::string_view text) {
  return ParseWithSuffix(text, {{"", 1},
                                {"b", 1},
                                {"k", 0x1p10},
                                {"kib", 0x1p10},
                                {"kb", 1e3},
                                {"m", 0x1p20},
                                {"mib", 0x1p20},
                                {"mb", 1e6},
                                {"g", 0x1p30},
                                {"gib", 0x1p30},
                                {"gb", 1e9}});
}

std::optional<std::int64_t> ParseNanoseconds(std::string_view text) {
  return ParseWithSuffix(
      text,
      {{"", 1e9}, {"ns", 1}, {"us", 1e3}, {"ms", 1e6}, {"s", 1e9}, {"min", 6e10}, {"h", 3.6e12}});
}

std::optional<std::int64_t> ParseCount(std::string_view text) {
  text = Trimmed(text);
  std::int64_t number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) return std::nullopt;
  return number;
}

}  // namespace gpuprof::impl
