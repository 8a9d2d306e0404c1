// Tables and reports in each format.

#include "lib/report/render.h"

#include <gpuprof/summary.h>
#include <gpuprof/table.h>

#include <algorithm>
#include <cmath>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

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

// Text as a cell of CSV or TSV.
std::string SeparatedText(std::string text, bool csv) {
  // A spreadsheet would run it as a formula.
  const std::size_t first = text.find_first_not_of(' ');
  if (first != std::string::npos && Contains("=+-@", text.substr(first, 1))) text.insert(0, "'");
  // Where the list separator is a semicolon, one outside quotes would begin a new cell.
  const bool quote = text.find_first_of(csv ? ",\";" : "\"") != std::string::npos;
  return quote ? absl::StrCat("\"", absl::StrReplaceAll(text, {{"\"", "\"\""}}), "\"") : text;
}

void WriteSeparated(const Table& table, const Style& style, TextSink out) {
  const bool csv = style.format == Format::kCsv;
  std::string line;
  const auto write_line = [&](auto text_of) {
    line.clear();
    for (std::size_t c = 0; c < table.columns.size(); ++c) {
      if (c > 0) line += csv ? ',' : '\t';
      line += text_of(c);
    }
    out(line += '\n');
  };
  write_line(
      [&](std::size_t c) { return SeparatedText(HeaderText(table.columns[c], style), csv); });
  RowsOf(table)([&](const std::vector<Cell>& row) {
    write_line([&](std::size_t c) {
      if (c >= row.size()) return std::string();
      std::string text = CellText(row[c], table.columns[c], style, false);
      if (std::holds_alternative<std::string>(row[c])) text = SeparatedText(std::move(text), csv);
      return text;
    });
    return true;
  });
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

void WriteJson(const Table& table, const Style& style, TextSink out) {
  Line headers;
  for (const Column& column : table.columns) headers.push_back(HeaderText(column, style));
  out(absl::StrCat("{\"report\": ", JsonString(table.name),
                   ", \"title\": ", JsonString(table.title), ", \"coverage\": \"",
                   NameOf(table.state), "\",\n \"notes\": ", JsonList(table.notes),
                   ",\n \"columns\": ", JsonList(headers), ",\n \"rows\": ["));
  for (std::string& header : headers) header = JsonString(header);
  const char* opening = "\n  {";
  std::string line;
  RowsOf(table)([&](const std::vector<Cell>& row) {
    line = std::exchange(opening, ",\n  {");
    for (std::size_t c = 0; c < std::min(row.size(), headers.size()); ++c) {
      absl::StrAppend(&line, c == 0 ? "" : ", ", headers[c], ": ",
                      JsonCell(row[c], table.columns[c], style));
    }
    out(line += '}');
    return true;
  });
  out(absl::StrCat("]", JsonNames(PresentationOf(table)), "}"));
}

void WriteJson(const Report& report, const Style& style, TextSink out) {
  out(absl::StrCat(
      "{\"error\": ", report.status.ok() ? "null" : JsonString(report.status.ToString()),
      ",\n\"notes\": ", JsonList(report.notes), ",\n\"tables\": [\n"));
  for (const Table& table : report.tables) {
    if (&table != report.tables.data()) out(",\n");
    WriteJson(table, style, out);
  }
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
  out(absl::StrCat("],\n\"findings\": [", absl::StrJoin(findings, ","), "]}\n"));
}

bool IsSeparated(Format format) { return format == Format::kCsv || format == Format::kTsv; }

void RenderTableTo(const Table& table, const Style& style, TextSink out) {
  if (IsSeparated(style.format)) return WriteSeparated(table, style, out);
  if (style.format != Format::kJson) return WriteForPeople(table, style, out);
  WriteJson(table, style, out);
  out("\n");
}

}  // namespace

void RenderTo(const Report& report, const Style& style, TextSink out) {
  if (style.format == Format::kJson) return WriteJson(report, style, out);
  if (!IsSeparated(style.format)) return WriteForPeople(report, style, out);
  for (const Table& table : report.tables) {
    if (&table != report.tables.data()) out("\n");
    WriteSeparated(table, style, out);
  }
}

}  // namespace impl

std::string Render(const Table& table, const Style& style) {
  std::string text;
  impl::RenderTableTo(table, style, [&](std::string_view piece) { text += piece; });
  return text;
}

std::string Render(const Report& report, const Style& style) {
  std::string text;
  impl::RenderTo(report, style, [&](std::string_view piece) { text += piece; });
  return text;
}

}  // namespace gpuprof
