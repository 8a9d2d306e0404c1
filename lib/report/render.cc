// Tables and reports in each format.

#include <gpuprof/summary.h>
#include <gpuprof/table.h>

#include <cmath>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/analyze/assessment.h"
#include "lib/base/text.h"
#include "lib/report/cell_text.h"
#include "lib/report/terminal.h"

namespace gpuprof {
namespace impl {
namespace {

using Line = std::vector<std::string>;

// The header line, or else all the rows. `escape` is applied to text, not to numbers.
template <class F>
std::string Lines(const Table& table, const Style& style, bool header, const char* separator,
                  F escape, const char* before = "", const char* after = "") {
  std::string out;
  for (std::size_t r = 0; r < (header ? 1 : table.rows.size()); ++r) {
    Line line;
    for (std::size_t c = 0; c < table.columns.size(); ++c) {
      const Column& column = table.columns[c];
      const Cell cell = header || c >= table.rows[r].size() ? Cell() : table.rows[r][c];
      const std::string text =
          header ? HeaderText(column, style) : CellText(cell, column, style, false);
      line.push_back(header || std::holds_alternative<std::string>(cell) ? escape(text) : text);
    }
    absl::StrAppend(&out, before, absl::StrJoin(line, separator), after, "\n");
  }
  return out;
}

std::string Separated(const Table& table, const Style& style) {
  const bool csv = style.format == Format::kCsv;
  const auto escape = [&](std::string text) {
    // A spreadsheet would run it as a formula.
    const std::size_t first = text.find_first_not_of(' ');
    if (first != std::string::npos && Contains("=+-@", text.substr(first, 1))) text.insert(0, "'");
    // Where the list separator is a semicolon, one outside quotes would begin a new cell.
    const bool quote = text.find_first_of(csv ? ",\";" : "\"") != std::string::npos;
    return quote ? absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"") : text;
  };
  return Lines(table, style, true, csv ? "," : "\t", escape) +
         Lines(table, style, false, csv ? "," : "\t", escape);
}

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

std::string Markdown(const Table& table, const Style& style) {
  std::string out = absl::StrCat("### ", MarkdownText(Printable(table.title)), " (",
                                 MarkdownText(Printable(table.name)), ")\n");
  if (!table.rows.empty()) {
    absl::StrAppend(&out, "\n", Lines(table, style, true, " | ", MarkdownText, "| ", " |"), "|");
    for (const Column& column : table.columns)
      out += column.unit == Unit::kText ? " --- |" : " ---: |";
    absl::StrAppend(&out, "\n", Lines(table, style, false, " | ", MarkdownText, "| ", " |"));
  }
  for (const std::string& note : table.notes) absl::StrAppend(&out, "\n", MarkdownText(note), "\n");
  return out;
}

std::string JsonList(const std::vector<std::string>& texts) {
  return absl::StrCat(
      "[",
      absl::StrJoin(texts, ", ",
                    [](std::string* out, const std::string& text) { *out += JsonString(text); }),
      "]");
}

std::string JsonCell(const Cell& cell, const Column& column, const Style& style) {
  if (const auto* text = std::get_if<std::string>(&cell)) return JsonString(*text);
  const auto* fraction = std::get_if<double>(&cell);
  if (std::holds_alternative<std::monostate>(cell)) return "null";
  if (fraction != nullptr && !std::isfinite(*fraction)) return "null";
  const std::string text = CellText(cell, column, style, false);
  return column.unit == Unit::kAddress ? JsonString(text) : text;
}

std::string Json(const Table& table, const Style& style) {
  Line headers;
  for (const Column& column : table.columns) headers.push_back(HeaderText(column, style));
  std::string out = absl::StrCat("{\"report\": ", JsonString(table.name),
                                 ", \"title\": ", JsonString(table.title), ", \"coverage\": \"",
                                 NameOf(table.state), "\",\n \"notes\": ", JsonList(table.notes),
                                 ",\n \"columns\": ", JsonList(headers), ",\n \"rows\": [");
  for (const std::vector<Cell>& row : table.rows) {
    out += &row == table.rows.data() ? "\n  {" : ",\n  {";
    for (std::size_t c = 0; c < std::min(row.size(), headers.size()); ++c) {
      absl::StrAppend(&out, c == 0 ? "" : ", ", JsonString(headers[c]), ": ",
                      JsonCell(row[c], table.columns[c], style));
    }
    out += '}';
  }
  return out + "]}";
}

std::string Json(const Report& report, const Style& style) {
  Line tables;
  for (const Table& table : report.tables) tables.push_back(Json(table, style));
  Line findings;
  for (const Finding& f : report.findings) {
    findings.push_back(absl::StrCat(
        "\n {\"kind\": ", JsonString(f.kind), ", \"cost_ns\": ", std::llround(f.cost_ns),
        ", \"evidence\": ", JsonString(f.evidence), ", \"fix\": ", JsonString(f.fix), "}"));
  }
  return absl::StrCat(
      "{\"error\": ", report.status.ok() ? "null" : JsonString(report.status.ToString()),
      ",\n\"notes\": ", JsonList(report.notes), ",\n\"tables\": [\n", absl::StrJoin(tables, ",\n"),
      "],\n\"findings\": [", absl::StrJoin(findings, ","), "]}\n");
}

std::string Terminal(const Table& table, const Style& style) {
  std::string out = Wrap(absl::StrCat(Printable(table.title), " (", Printable(table.name), ")"),
                         style.width, "", "");
  if (!table.rows.empty()) out += LayOut(table, style);
  for (const std::string& note : table.notes) out += Wrap(note, style.width, " ", "   ");
  return out;
}

}  // namespace
}  // namespace impl

std::string Render(const Table& table, const Style& style) {
  switch (style.format) {
    case Format::kCsv:
    case Format::kTsv:
      return impl::Separated(table, style);
    case Format::kJson:
      return impl::Json(table, style) + "\n";
    case Format::kMarkdown:
      return impl::Markdown(table, style);
    default:
      return impl::Terminal(table, style);
  }
}

std::string Render(const Report& report, const Style& style) {
  if (style.format == Format::kJson) return impl::Json(report, style);
  const bool markdown = style.format == Format::kMarkdown;
  const bool prose = style.format != Format::kCsv && style.format != Format::kTsv;
  const auto paragraph = [&](const std::string& text, const std::string& bullet) {
    return markdown ? bullet + impl::MarkdownText(text) + "\n"
                    : impl::Wrap(text, style.width, bullet, std::string(bullet.size(), ' '));
  };
  std::vector<std::string> blocks;
  if (prose && !report.status.ok()) blocks.push_back(paragraph(report.status.ToString(), ""));
  for (const std::string& note : report.notes) {
    if (prose) blocks.push_back(paragraph(note, ""));
  }
  for (const Table& table : report.tables) blocks.push_back(Render(table, style));
  if (prose && !report.findings.empty()) {
    std::string& block = blocks.emplace_back(markdown ? "### Findings\n\n" : "Findings\n");
    int number = 0;
    for (const Finding& finding : report.findings)
      block += paragraph(finding.evidence + " " + finding.fix, absl::StrCat(" ", ++number, ". "));
  }
  return absl::StrJoin(blocks, "\n");
}

}  // namespace gpuprof
