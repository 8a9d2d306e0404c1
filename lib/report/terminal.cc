#include "lib/report/terminal.h"

#include <algorithm>
#include <map>
#include <set>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/report/cell_text.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kLeastNameWidth = 24;

struct Strip {
  std::string header;
  std::vector<std::string> cells;
  std::size_t width = 0;
  std::size_t least_width = 0;
  bool text = false;
  bool key = false;
};
using Panel = std::vector<Strip>;

class Layout {
 public:
  explicit Layout(const Style& style)
      : boxed_(style.format == Format::kTable), width_(style.width == 0 ? SIZE_MAX : style.width) {}

  // Each panel repeats the columns that name a row.
  [[nodiscard]] std::vector<Panel> Split(const Panel& all) const {
    std::vector<std::vector<bool>> chosen;
    std::size_t keys_width = Frame();
    for (const Strip& strip : all) keys_width += strip.key ? strip.least_width + Gap() : 0;
    std::size_t used = 0;
    for (std::size_t i = 0; i < all.size(); ++i) {
      if (all[i].key) continue;
      if (chosen.empty() || used + all[i].least_width > width_) {
        chosen.emplace_back(all.size());
        used = keys_width;
      }
      chosen.back()[i] = true;
      used += all[i].least_width + Gap();
    }
    if (chosen.size() <= 1) return {all};
    std::vector<Panel> panels(chosen.size());
    for (std::size_t p = 0; p < panels.size(); ++p) {
      for (std::size_t i = 0; i < all.size(); ++i) {
        if (all[i].key || chosen[p][i]) panels[p].push_back(all[i]);
      }
    }
    return panels;
  }

  // Takes from the widest names first.
  void Fit(Panel& panel) const {
    const auto width_under = [&](std::size_t cap) {
      std::size_t total = Frame();
      for (const Strip& strip : panel)
        total += std::clamp(cap, strip.least_width, strip.width) + Gap();
      return total - Gap();
    };
    std::size_t cap = 0;
    for (const Strip& strip : panel) cap = std::max(cap, std::min(strip.width, width_));
    while (cap > 0 && width_under(cap) > width_) --cap;
    for (Strip& strip : panel) {
      strip.width = std::clamp(cap, strip.least_width, strip.width);
      if (strip.text) ShortenDistinctly(strip.cells, strip.width);
    }
  }

  void Draw(const Panel& panel, std::string& out) const {
    const auto line = [&](auto text_of) {
      std::string row = boxed_ ? "| " : " ";
      for (const Strip& strip : panel) absl::StrAppend(&row, text_of(strip), boxed_ ? " | " : "  ");
      absl::StripTrailingAsciiWhitespace(&row);
      absl::StrAppend(&out, row, "\n");
    };
    const auto rule = [&] {
      if (!boxed_) return line([](const Strip& strip) { return std::string(strip.width, '-'); });
      for (const Strip& strip : panel)
        absl::StrAppend(&out, "+", std::string(strip.width + 2, '-'));
      out += "+\n";
    };
    const auto padded = [](const std::string& text, const Strip& strip) {
      const std::string pad(strip.width - std::min(strip.width, DisplayWidth(text)), ' ');
      return strip.text ? text + pad : pad + text;
    };
    if (boxed_) rule();
    line([&](const Strip& strip) { return padded(strip.header, strip); });
    rule();
    for (std::size_t row = 0; row < panel[0].cells.size(); ++row)
      line([&](const Strip& strip) { return padded(strip.cells[row], strip); });
    if (boxed_) rule();
  }

 private:
  [[nodiscard]] std::size_t Gap() const { return boxed_ ? 3 : 2; }
  [[nodiscard]] std::size_t Frame() const { return boxed_ ? 4 : 1; }

  bool boxed_;
  std::size_t width_;
};

}  // namespace

void ShortenDistinctly(std::vector<std::string>& names, std::size_t width) {
  std::set<std::string> taken;
  std::map<std::string, std::string> shortened;
  for (const std::string& name : names) {
    if (DisplayWidth(name) <= width) taken.insert(name);
  }
  std::size_t tag = 1;
  for (std::string& name : names) {
    if (DisplayWidth(name) <= width) continue;
    const auto [entry, added] = shortened.try_emplace(name);
    if (added) {
      // Every kernel returns void, so that is the first thing to go.
      const std::string_view core =
          std::string_view(name).substr(StartsWith(name, "void ") ? 5 : 0);
      entry->second = Shorten(core, width);
      while (!taken.insert(entry->second).second) {
        const std::string suffix = absl::StrCat(" #", ++tag);
        entry->second = Shorten(core, width - std::min(width, suffix.size())) + suffix;
      }
    }
    name = entry->second;
  }
}

std::string LayOut(const Table& table, const Style& style) {
  return LayOut(table, table.rows, style);
}

std::string LayOut(const Table& table, const TableRows& rows, const Style& style) {
  const ShownText shown(table, style);
  Panel all;
  for (std::size_t i = 0; i < table.columns.size(); ++i) {
    const Column& column = table.columns[i];
    Strip& strip = all.emplace_back(
        Strip{shown.Header(column), {}, 0, 0, column.unit == Unit::kText, column.key});
    const std::size_t header_width = DisplayWidth(strip.header);
    strip.width = header_width;
    std::size_t least = std::max(header_width, kLeastNameWidth);
    for (const std::vector<Cell>& row : rows) {
      strip.cells.push_back(i < row.size() ? shown.Of(row[i], column) : "");
      const std::size_t width = DisplayWidth(strip.cells.back());
      strip.width = std::max(strip.width, width);
      // A short name is there to be pasted, so it stays whole if the terminal is not narrow.
      if (i < row.size() && shown.IsShortName(row[i]))
        least = std::max(least, std::min(width, style.width / 2));
    }
    strip.least_width = strip.text ? std::min(strip.width, least) : strip.width;
  }
  std::string out;
  if (all.empty()) return out;
  const Layout layout(style);
  for (Panel& panel : layout.Split(all)) {
    if (!out.empty()) out += '\n';
    layout.Fit(panel);
    layout.Draw(panel, out);
  }
  return out;
}

}  // namespace gpuprof::impl
