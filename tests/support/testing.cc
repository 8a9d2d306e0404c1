#include "tests/support/testing.h"

#include <algorithm>

namespace gpuprof::testing {

Trace MustLoad(const std::string& path) {
  const Result<Trace> trace = Load({path});
  REQUIRE_OK(trace.status());
  return *trace;
}

Table MustTabulate(const Trace& trace, std::string_view report, const Filter& filter) {
  const Result<Table> table = Tabulate(trace, report, filter);
  REQUIRE_OK(table.status());
  return *table;
}

std::vector<std::string> ColumnOf(const Table& table, const std::string& header) {
  const auto lines = ParseCsv(Render(table, {Format::kCsv}));
  const auto column = static_cast<std::size_t>(std::find(lines[0].begin(), lines[0].end(), header) -
                                               lines[0].begin());
  if (column == lines[0].size()) FAIL("no column " << header << " in\n" << table);
  std::vector<std::string> cells;
  for (std::size_t i = 1; i < lines.size(); ++i) cells.push_back(lines[i][column]);
  return cells;
}

std::string At(const Table& table, const std::string& key, const std::string& header) {
  const auto lines = ParseCsv(Render(table, {Format::kCsv}));
  for (std::size_t row = 1; row < lines.size(); ++row) {
    for (std::size_t column = 0; column < table.columns.size(); ++column) {
      if ((column == 0 || table.columns[column].key) && lines[row][column] == key)
        return ColumnOf(table, header)[row - 1];
    }
  }
  FAIL("no row " << key << " in\n" << table);
  return "";
}

std::string StateOf(const Trace& trace, Source source) {
  const SourceCoverage coverage = CoverageOf(trace).Of(source);
  UNSCOPED_INFO(coverage);
  return std::array{"complete", "partial", "unavailable",
                    "off"}[static_cast<std::size_t>(coverage.state)];
}

std::string Outcome(const Verdict& verdict) {
  UNSCOPED_INFO(verdict);
  return verdict.passed()        ? "passed"
         : verdict.failed()      ? "failed"
         : verdict.status().ok() ? "inconclusive"
                                 : "error";
}

void CheckSameAsNsys(const std::string& csv, const std::string& nsys_csv) {
  auto ours = ParseCsv(csv);
  auto theirs = ParseCsv(nsys_csv);
  REQUIRE(ours.size() == theirs.size());
  REQUIRE(ours[0] == theirs[0]);
  const std::vector<std::string> header = ours[0];
  const auto column = [&](const char* part) {
    return static_cast<std::size_t>(std::find_if(header.begin(), header.end(),
                                                 [&](const std::string& name) {
                                                   return name.find(part) != std::string::npos;
                                                 }) -
                                    header.begin());
  };
  const std::size_t throughput = column("Throughput");
  const std::size_t sorted_by =
      header[0] == "NVTX Range" ? 0 : std::min({column("Total"), column("TAvg"), column("Start")});
  for (std::size_t row = 0; sorted_by < header.size() && row < ours.size(); ++row)
    REQUIRE(ours[row][sorted_by] == theirs[row][sorted_by]);
  // nsys leaves these blank if any of its four sources is empty.
  for (const std::size_t address : {column("Minimum Virtual"), column("Maximum Virtual")}) {
    if (address < header.size() && theirs[1][address].empty()) ours[1][address].clear();
  }
  for (auto* lines : {&ours, &theirs}) {
    for (auto& line : *lines) {
      if (throughput < header.size())
        std::rotate(line.begin() + static_cast<std::ptrdiff_t>(throughput),
                    line.begin() + static_cast<std::ptrdiff_t>(throughput) + 1, line.end());
    }
    std::sort(lines->begin() + 1, lines->end());
  }
  for (std::size_t row = 1; row < ours.size(); ++row) {
    if (throughput < header.size() && !theirs[row].back().empty()) {
      const double ratio = std::stod(ours[row].back()) / std::stod(theirs[row].back());
      REQUIRE((ratio > 0.99999 && ratio < 1.002));
      ours[row].back() = theirs[row].back();
    }
    REQUIRE(ours[row] == theirs[row]);
  }
}

std::vector<std::vector<std::string>> ParseCsv(const std::string& text) {
  std::vector<std::vector<std::string>> lines = {{""}};
  bool quoted = false;
  for (std::size_t i = 0; i < text.size(); ++i) {
    if (text[i] == '"' && !(quoted && text[i + 1] == '"')) {
      quoted = !quoted;
    } else if (quoted || (text[i] != ',' && text[i] != '\n' && text[i] != '\r')) {
      lines.back().back() += text[text[i] == '"' ? ++i : i];
    } else if (text[i] == ',') {
      lines.back().emplace_back();
    } else if (text[i] == '\n') {
      lines.push_back({""});
    }
  }
  lines.erase(std::remove(lines.begin(), lines.end(), std::vector<std::string>{""}), lines.end());
  return lines;
}

}  // namespace gpuprof::testing
