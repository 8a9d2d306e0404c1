#include "lib/report/markdown.h"

#include <cstddef>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/report/cell_text.h"

namespace gpuprof::impl {

std::string MarkdownText(const std::string& text) {
  std::string out;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == ' ' && text.find_first_not_of(' ') > i) {
      out += "&nbsp;";
      continue;
    }
    // The colon and the at sign would make links of URLs, addresses and mentions.
    if (Contains("\\`*_[]<>|&~$#!@", text.substr(i, 1)) || text.compare(i, 3, "://") == 0)
      out += '\\';
    out += text[i];
  }
  return out;
}

void WriteMarkdownRows(const Table& table, const Style& style, TextSink out) {
  const ShownText shown(table, style);
  std::string line = "|";
  for (const Column& column : table.columns)
    absl::StrAppend(&line, " ", MarkdownText(shown.Header(column)), " |");
  line += "\n|";
  for (const Column& column : table.columns)
    line += column.unit == Unit::kText ? " --- |" : " ---: |";
  out(line += '\n');
  RowsOf(table)([&](const std::vector<Cell>& row) {
    line = "|";
    for (std::size_t c = 0; c < table.columns.size(); ++c) {
      const std::string text = c < row.size() ? shown.Of(row[c], table.columns[c]) : "";
      absl::StrAppend(&line, " ", MarkdownText(text), " |");
    }
    out(line += '\n');
    return true;
  });
}

}  // namespace gpuprof::impl
