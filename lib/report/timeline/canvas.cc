#include "lib/report/timeline/canvas.h"

#include <cmath>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// ANSI colours 1 to 6; 0 for none.
int ColorOf(char symbol) {
  const auto byte = static_cast<unsigned char>(symbol);
  if (absl::ascii_isalpha(byte)) return 1 + (absl::ascii_toupper(byte) - 'A' + 1) % 6;
  if (symbol == '>') return 2;
  if (symbol == '<') return 5;
  return symbol == '#' ? 4 : 0;
}

// Its name and its size in nanoseconds.
std::pair<const char*, double> UnitFor(double latest_ns) {
  if (latest_ns >= 1e10) return {"s", 1e9};
  if (latest_ns >= 1e6) return {"ms", 1e6};
  return {"us", 1e3};
}

}  // namespace

Canvas::Canvas(const Model& model, const Look& look) : model_(model), look_(look) {
  look_.width = std::clamp<std::size_t>(look.width == 0 ? 120 : look.width, 40, 1000);
  label_width_ = look_.width < 80 ? 12 : 18;
  columns_ = look_.width - label_width_ - 3;
  column_ns_ = static_cast<double>(std::max<std::int64_t>(1, look.span.end - look.span.begin)) /
               static_cast<double>(columns_);
}

std::string Canvas::Label(const std::string& label) const {
  const std::string text = Shorten(Printable(label), label_width_);
  return text + std::string(label_width_ - DisplayWidth(text) + 1, ' ');
}

std::string Canvas::Painted(const std::string& cells) const {
  if (!look_.color) return cells;
  std::string out;
  int color = 0;
  for (const char symbol : cells) {
    if (ColorOf(symbol) != color) {
      color = ColorOf(symbol);
      absl::StrAppend(&out, "\033[", color == 0 ? 0 : 30 + color, "m");
    }
    out += symbol;
  }
  return color == 0 ? out : out + "\033[0m";
}

void Canvas::Paragraph(const std::string& text, const std::string& prefix) {
  out_ += text.empty() ? "\n" : Wrap(text, look_.width, prefix, std::string(prefix.size(), ' '));
}

void Canvas::Axis() {
  // Ticks fall on round times, at least 12 columns apart.
  double step = std::pow(10, std::max(0.0, std::floor(std::log10(12 * column_ns_))));
  for (const double factor : {2.0, 2.5, 2.0}) step *= step < 12 * column_ns_ ? factor : 1;
  const auto begin = static_cast<double>(look_.span.begin - model_.origin_ns);
  const double end = begin + column_ns_ * static_cast<double>(columns_);
  const auto [unit, size] = UnitFor(end);
  const int decimals = std::max(0, static_cast<int>(std::ceil(std::log10(size / step) - 1e-9)));
  std::string numbers(columns_ + 1, ' ');
  std::string rule(columns_, '-');
  std::size_t free_from = 0;
  for (auto tick = static_cast<std::int64_t>(std::ceil(begin / step));
       static_cast<double>(tick) * step < end; ++tick) {
    const double time = static_cast<double>(tick) * step;
    const auto column =
        std::min(columns_ - 1, static_cast<std::size_t>(std::max(0.0, time - begin) / column_ns_));
    const std::string text = absl::StrFormat("%.*f%s", decimals, time / size, unit);
    rule[column] = '+';
    if (column < free_from || column + text.size() > numbers.size()) continue;
    numbers.replace(column, text.size(), text);
    free_from = column + text.size() + 1;
  }
  absl::StripTrailingAsciiWhitespace(&numbers);
  absl::StrAppend(&out_, Label(""), " ", numbers, "\n", Label(""), " ", rule, "\n");
}

void Canvas::Row(const std::string& label, const std::string& cells) {
  absl::StrAppend(&out_, Label(label), "|", Painted(cells), "|\n");
}

void Canvas::Remark(const std::string& label, const std::string& text) {
  absl::StrAppend(&out_, Label(label), " ", Shorten(text, columns_), "\n");
}

void Canvas::Legend(char symbol, const std::string& name) {
  absl::StrAppend(&out_, "  ", Painted({symbol}), "  ", Shorten(name, look_.width - 5), "\n");
}

}  // namespace gpuprof::impl
