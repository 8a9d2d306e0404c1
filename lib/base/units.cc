#include "lib/base/units.h"

#include <algorithm>
#include <cctype>
#include <charconv>
#include <cmath>
#include <string>

namespace gpuprof::impl {
namespace {

struct Suffix {
  std::string_view spellings;  // in lower case, each between bars
  double factor;
};

std::string_view Trimmed(std::string_view text) {
  text.remove_prefix(std::min(text.size(), text.find_first_not_of(" \t\r")));
  return text.substr(0, text.find_last_not_of(" \t\r") + 1);
}

bool IsSpelling(std::string_view text, std::string_view spellings) {
  std::string word(Trimmed(text));
  for (char& c : word) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
  return word.find('|') == std::string::npos &&
         spellings.find('|' + word + '|') != std::string_view::npos;
}

std::optional<std::int64_t> ParseWithSuffix(std::string_view text,
                                            std::initializer_list<Suffix> suffixes) {
  text = Trimmed(text);
  double number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || !(number >= 0)) return std::nullopt;
  const std::string_view unit = text.substr(static_cast<std::size_t>(end - text.data()));
  for (const Suffix& suffix : suffixes) {
    // Saturates far above any real value, and far enough below overflow to be added to a clock.
    if (IsSpelling(unit, suffix.spellings))
      return std::llround(std::min(number * suffix.factor, 2e18));
  }
  return std::nullopt;
}

template <class T>
std::optional<T> ParseWhollyAs(std::string_view text) {
  T number = 0;
  const auto [end, error] = std::from_chars(text.data(), text.data() + text.size(), number);
  if (error != std::errc() || end != text.data() + text.size() || number < 0) return std::nullopt;
  return number;
}

}  // namespace

std::optional<std::int64_t> ParseBytes(std::string_view text) {
  return ParseWithSuffix(text, {{"||b|byte|bytes|", 1},
                                {"|k|ki|kib|", 0x1p10},
                                {"|m|mi|mib|", 0x1p20},
                                {"|g|gi|gib|", 0x1p30},
                                {"|t|ti|tib|", 0x1p40},
                                {"|kb|", 1e3},
                                {"|mb|", 1e6},
                                {"|gb|", 1e9},
                                {"|tb|", 1e12}});
}

std::optional<std::int64_t> ParseNanoseconds(std::string_view text) {
  return ParseWithSuffix(text, {{"|ns|nsec|", 1},
                                {"|us|usec|\u00B5s|\u03BCs|", 1e3},
                                {"|ms|msec|", 1e6},
                                {"||s|sec|secs|second|seconds|", 1e9},
                                {"|m|min|mins|minute|minutes|", 6e10},
                                {"|h|hr|hour|hours|", 3.6e12}});
}

std::optional<std::int64_t> ParseCount(std::string_view text) {
  text = Trimmed(text);
  if (text.find_first_of("eE") == std::string_view::npos) return ParseWhollyAs<std::int64_t>(text);
  const std::optional<double> number = ParseWhollyAs<double>(text);
  // Past 2^53, a double may not be the number that was typed.
  if (!number || *number != std::floor(*number) || *number > 0x1p53) return std::nullopt;
  return static_cast<std::int64_t>(*number);
}

std::optional<bool> ParseSwitch(std::string_view text) {
  if (IsSpelling(text, "|1|on|true|yes|")) return true;
  if (IsSpelling(text, "|0|off|false|no|")) return false;
  return std::nullopt;
}

}  // namespace gpuprof::impl
