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
#include "lib/report/people_text.h"
#include "lib/report/presentation.h"

namespace gpuprof {
namespace impl {
namespace {

using Line = std::vector<std::string>;

// The header line, or else all the rows. `escape` is applied to text, not to numbers.
template <class F>
std::string Lines(const Table& table, const Style& style, bool header, const char* separator,
                  F escape) {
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
    absl::StrAppend(&out, absl::StrJoin(line, separator), "\n");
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

// The members that name kernels, streams and threads for people, if the table has any.
std::string JsonNames(const Presentation& presentation) {
  const auto object = [](const auto& map, auto value_text) {
    Line members;
    for (const auto& [key, value] : map)
      members.push_back(absl::StrCat(JsonString(absl::StrCat(key)), ": ", value_text(value)));
    return absl::StrCat("{", absl::StrJoin(members, ", "), "}");
  };
  const auto names = [&](const auto& map) { return object(map, JsonString); };
  std::string out;
  if (!presentation.short_names.empty())
    absl::StrAppend(&out, ",\n \"short_names\": ", names(presentation.short_names));
  if (!presentation.id_names.empty())
    absl::StrAppend(&out, ",\n \"id_names\": ", object(presentation.id_names, names));
  return out;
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
  return absl::StrCat(out, "]", JsonNames(PresentationOf(table)), "}");
}

std::string Json(const Report& report, const Style& style) {
  Line tables;
  for (const Table& table : report.tables) tables.push_back(Json(table, style));
  const auto unless_empty = [](const std::string& text) {
    return text.empty() ? "null" : JsonString(text);
  };
  Line findings;
  for (const Finding& f : report.findings) {
    findings.push_back(absl::StrCat(
        "\n {\"kind\": ", JsonString(f.kind), ", \"cost_ns\": ", std::llround(f.cost_ns),
        ", \"evidence\": ", JsonString(f.evidence), ", \"fix\": ", JsonString(f.fix),
        ", \"saving_ns\": ", std::llround(f.saving_ns), ", \"range\": ", unless_empty(f.range),
        ", \"location\": ", unless_empty(f.location), "}"));
  }
  return absl::StrCat(
      "{\"error\": ", report.status.ok() ? "null" : JsonString(report.status.ToString()),
      ",\n\"notes\": ", JsonList(report.notes), ",\n\"tables\": [\n", absl::StrJoin(tables, ",\n"),
      "],\n\"findings\": [", absl::StrJoin(findings, ","), "]}\n");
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
    default:
      return impl::TextForPeople(table, style);
  }
}

std::string Render(const Report& report, const Style& style) {
  if (style.format == Format::kJson) return impl::Json(report, style);
  if (style.format != Format::kCsv && style.format != Format::kTsv)
    return impl::TextForPeople(report, style);
  std::vector<std::string> blocks;
  for (const Table& table : report.tables) blocks.push_back(Render(table, style));
  return absl::StrJoin(blocks, "\n");
}

}  // namespace gpuprof
