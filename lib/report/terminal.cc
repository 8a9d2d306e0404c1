#include "lib/report/terminal.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <utility>

#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/report/cell_text.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kLeastNameWidth = 24;

struct Strip {
  std::size_t column = 0;
  std::string header;
  std::size_t width = 0;
  std::size_t least_width = 0;
  bool text = false;
  bool key = false;
  std::map<std::string, std::string> shortened{};  // the names that are wider than it
};
using Panel = std::vector<Strip>;

class Layout {
 public:
  Layout(const Table& table, const RowStream& rows, const Style& style)
      : columns_(table.columns),
        rows_(rows),
        shown_(table, style),
        boxed_(style.format == Format::kTable),
        width_(style.width == 0 ? SIZE_MAX : style.width) {}

  // Every column, as wide as its widest cell.
  [[nodiscard]] Panel Measure() const {
    Panel all;
    for (const Column& column : columns_) {
      const std::string header = shown_.Header(column);
      const std::size_t width = DisplayWidth(header);
      all.push_back({all.size(), header, width, std::max(width, kLeastNameWidth),
                     column.unit == Unit::kText, column.key});
    }
    const std::size_t half_width = width_ == SIZE_MAX ? 0 : width_ / 2;
    rows_([&](const std::vector<Cell>& row) {
      for (Strip& strip : all) {
        const std::size_t width = DisplayWidth(TextOf(row, strip));
        strip.width = std::max(strip.width, width);
        // A short name is there to be pasted, so it stays whole if the terminal is not narrow.
        if (strip.column < row.size() && shown_.IsShortName(row[strip.column]))
          strip.least_width = std::max(strip.least_width, std::min(width, half_width));
      }
      return true;
    });
    for (Strip& strip : all)
      strip.least_width = strip.text ? std::min(strip.width, strip.least_width) : strip.width;
    return all;
  }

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
      const std::size_t width = std::clamp(cap, strip.least_width, strip.width);
      if (std::exchange(strip.width, width) > width) ShortenNames(strip);
    }
  }

  void Draw(const Panel& panel, TextSink out) const {
    const auto line = [&](auto text_of) {
      std::string row = boxed_ ? "| " : " ";
      for (const Strip& strip : panel) absl::StrAppend(&row, text_of(strip), boxed_ ? " | " : "  ");
      absl::StripTrailingAsciiWhitespace(&row);
      out(row += '\n');
    };
    const auto rule = [&] {
      if (!boxed_) return line([](const Strip& strip) { return std::string(strip.width, '-'); });
      for (const Strip& strip : panel) out("+" + std::string(strip.width + 2, '-'));
      out("+\n");
    };
    const auto padded = [](const std::string& text, const Strip& strip) {
      const std::string pad(strip.width - std::min(strip.width, DisplayWidth(text)), ' ');
      return strip.text ? text + pad : pad + text;
    };
    if (boxed_) rule();
    line([&](const Strip& strip) { return padded(strip.header, strip); });
    rule();
    rows_([&](const std::vector<Cell>& row) {
      line([&](const Strip& strip) {
        const std::string text = TextOf(row, strip);
        const auto shortened = strip.shortened.find(text);
        return padded(shortened != strip.shortened.end() ? shortened->second : text, strip);
      });
      return true;
    });
    if (boxed_) rule();
  }

 private:
  [[nodiscard]] std::string TextOf(const std::vector<Cell>& row, const Strip& strip) const {
    return strip.column < row.size() ? shown_.Of(row[strip.column], columns_[strip.column]) : "";
  }

  void ShortenNames(Strip& strip) const {
    std::vector<std::string> names;  // each once, in the order of the rows
    std::set<std::string> seen;
    rows_([&](const std::vector<Cell>& row) {
      const auto [name, added] = seen.insert(TextOf(row, strip));
      if (added) names.push_back(*name);
      return true;
    });
    seen.clear();
    std::vector<std::string> shortened = names;
    ShortenDistinctly(shortened, strip.width);
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (names[i] != shortened[i])
        strip.shortened.emplace(std::move(names[i]), std::move(shortened[i]));
    }
  }

  [[nodiscard]] std::size_t Gap() const { return boxed_ ? 3 : 2; }
  [[nodiscard]] std::size_t Frame() const { return boxed_ ? 4 : 1; }

  const std::vector<Column>& columns_;
  const RowStream& rows_;
  ShownText shown_;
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
  std::string text;
  LayOut(table, RowsOf(table), style, [&](std::string_view piece) { text += piece; });
  return text;
}

void LayOut(const Table& table, const RowStream& rows, const Style& style, TextSink out) {
  if (table.columns.empty()) return;
  const Layout layout(table, rows, style);
  const char* parting = "";
  for (Panel& panel : layout.Split(layout.Measure())) {
    out(std::exchange(parting, "\n"));
    layout.Fit(panel);
    layout.Draw(panel, out);
  }
}

}  // namespace gpuprof::impl
