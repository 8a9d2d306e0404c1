#include "lib/report/cell_text.h"

#include <array>
#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

struct Scale {
  const char* unit;
  long double divisor;
  int decimals;  // of a whole number; a fraction gets at least one

  // Enough for one nanosecond or byte.
  [[nodiscard]] int exact_decimals() const {
    return static_cast<int>(std::lround(std::log10(divisor)));
  }
};

Scale ScaleOf(const Column& column, const Style& style) {
  constexpr std::array<Scale, 4> kTimes = {
      {{"ns", 1, 0}, {"us", 1e3, 3}, {"ms", 1e6, 4}, {"sec", 1e9, 4}}};
  switch (column.unit) {
    case Unit::kNanoseconds:
      return kTimes[static_cast<std::size_t>(style.time_unit)];
    case Unit::kBytes:
      return column.megabytes ? Scale{"MB", 1e6, 3} : Scale{"B", 1, 0};
    case Unit::kBytesPerSecond:
      return {"MB/s", 1e6, 3};
    case Unit::kPercent:
      return {"%", 1, 1};
    default:
      return {nullptr, 1, 0};
  }
}

std::string Fixed(long double value, long double divisor, int decimals, bool with_commas) {
  std::int64_t power = 1;
  for (int i = 0; i < decimals; ++i) power *= 10;
  // The nudge lifts a half that binary fractions left just short, such as 0.15.
  const long double scaled = std::floor(std::fabs(value) * power / divisor + 0.5L + 1e-9L);
  if (!(scaled < 9e18L)) return absl::StrFormat("%.0f", static_cast<double>(value / divisor));
  const auto rounded = static_cast<std::int64_t>(scaled);
  return absl::StrCat(value < 0 && rounded != 0 ? "-" : "",
                      with_commas ? WithCommas(rounded / power) : absl::StrCat(rounded / power),
                      decimals > 0 ? "." : "", absl::StrCat(power + rounded % power).substr(1));
}

}  // namespace

std::string HeaderText(const Column& column, const Style& style) {
  const char* unit = ScaleOf(column, style).unit;
  return unit == nullptr ? Printable(column.name)
                         : absl::StrCat(Printable(column.name), " (", unit, ")");
}

std::string CellText(const Cell& cell, const Column& column, const Style& style, bool with_commas) {
  if (const auto* text = std::get_if<std::string>(&cell)) return Printable(*text);
  const auto* fraction = std::get_if<double>(&cell);
  const auto* whole = std::get_if<std::int64_t>(&cell);
  if (fraction == nullptr && whole == nullptr) return "";
  if (whole != nullptr && column.unit == Unit::kAddress)
    return Hex(static_cast<std::uint64_t>(*whole));
  const long double value = whole != nullptr ? static_cast<long double>(*whole) : *fraction;
  const Scale scale = ScaleOf(column, style);
  int decimals = std::max(fraction != nullptr ? 1 : 0, scale.decimals);
  const bool would_vanish = column.unit == Unit::kNanoseconds && value != 0 &&
                            std::fabs(value) * std::pow(10.0L, decimals) < scale.divisor / 2;
  if (would_vanish || style.format == Format::kJson)
    decimals = std::max(decimals, scale.exact_decimals());
  return Fixed(value, scale.divisor, decimals, with_commas && column.unit != Unit::kId);
}

std::string HumanRate(double bytes_per_second) {
  const double gigabytes = bytes_per_second / 1e9;
  if (gigabytes > 0 && gigabytes < 0.01) return "<0.01 GB/s";
  return absl::StrFormat("%.*f GB/s", gigabytes < 10 ? 2 : gigabytes < 100 ? 1 : 0, gigabytes);
}

bool ShownText::IsReadable(const Column& column) const {
  if (column.unit == Unit::kNanoseconds)
    return presentation_.readable_times && style_.time_unit == Style().time_unit;
  return presentation_.readable_sizes &&
         (column.unit == Unit::kBytes || column.unit == Unit::kBytesPerSecond);
}

std::string ShownText::Header(const Column& column) const {
  return IsReadable(column) ? Printable(column.name) : HeaderText(column, style_);
}

bool ShownText::IsShortName(const Cell& cell) const {
  const auto* text = std::get_if<std::string>(&cell);
  return text != nullptr && presentation_.short_names.count(*text) != 0;
}

std::string ShownText::Of(const Cell& cell, const Column& column) const {
  if (IsShortName(cell))
    return Printable(presentation_.short_names.at(std::get<std::string>(cell)));
  const auto* whole = std::get_if<std::int64_t>(&cell);
  const auto* fraction = std::get_if<double>(&cell);
  if (IsReadable(column) && (whole != nullptr || fraction != nullptr)) {
    const double value = whole != nullptr ? static_cast<double>(*whole) : *fraction;
    if (column.unit == Unit::kBytesPerSecond) return HumanRate(value);
    return column.unit == Unit::kBytes ? HumanBytes(value) : HumanTime(value);
  }
  std::string text = CellText(cell, column, style_, style_.format != Format::kMarkdown);
  const auto names = presentation_.id_names.find(column.name);
  if (whole == nullptr || names == presentation_.id_names.end()) return text;
  const auto name = names->second.find(*whole);
  if (name == names->second.end()) return text;
  constexpr std::size_t kLongestName = 24;
  return absl::StrCat(text, " (", Shorten(Printable(name->second), kLongestName), ")");
}

}  // namespace gpuprof::impl
