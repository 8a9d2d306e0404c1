#include <set>

#include "lib/base/text.h"
#include "lib/report/catalog.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

using namespace std::string_literals;

Table Named(const std::vector<std::string>& names) {
  Synthetic t;
  std::int64_t at = 0;
  for (const std::string& name : names) {
    at += 100;
    t.Kernel(name, at, 1000, 9000 - at);
  }
  return MustTabulate(t.Build(), "cuda_gpu_kern_sum");
}

std::vector<std::string> Lines(const std::string& text) {
  std::istringstream in(text);
  std::vector<std::string> lines;
  for (std::string line; std::getline(in, line);) lines.push_back(line);
  return lines;
}

TEST_CASE("hostile names are exact in the table and inert in every format") {
  const std::vector<std::string> names = {"a,\"b\"",   "line\nbreak", "nul\0one"s,
                                          "nul\0two"s, "\xFF",        "\x1B[31mred",
                                          "=cmd()",    " @SUM(A1)",   "<b>|*x*[y](z)"};
  const Table table = Named(names);
  REQUIRE(table.rows.size() == names.size());
  for (std::size_t i = 0; i < names.size(); ++i)
    CHECK(std::get<std::string>(table.rows[i].back()) == names[i]);
  for (const Format format : {Format::kColumn, Format::kTable, Format::kCsv, Format::kTsv,
                              Format::kJson, Format::kMarkdown}) {
    CHECK(Render(table, {format}).find_first_of("\0\x1B\xFF"s) == std::string::npos);
  }
  CHECK(ColumnOf(table, "Name") ==
        std::vector<std::string>{"a,\"b\"", "line\\nbreak", "nul\\x00one", "nul\\x00two", "\\xFF",
                                 "\\x1B[31mred", "'=cmd()", "' @SUM(A1)", "<b>|*x*[y](z)"});
  CHECK_HAS(Render(table, {Format::kTsv}), "\t'=cmd()\n");
  CHECK_HAS(Render(table, {Format::kMarkdown}), R"(\<b\>\|\*x\*\[y\](z))");
  CHECK_HAS(Render(table, {Format::kJson}), R"("nul\u0000one")");
}

TEST_CASE("long names are shortened without making two look alike") {
  const std::string half(2500, 'x');
  const Table table =
      Named({half + half + "A", half + half + "B", half + "1" + half, half + "2" + half});
  std::set<std::string> shown;
  for (const std::string& line : Lines(Render(table))) {
    if (line.find("xxx") != std::string::npos) shown.insert(line.substr(line.find("xxx")));
  }
  CHECK(shown.size() == 4);
}

TEST_CASE("every report fits the terminal, and loses no column") {
  std::mt19937 random(1);
  Synthetic t = RandomWorkload(random);
  t.Kernel(std::string(300, 'k') + "\u6F22\u5B57", 500000, 500100, 500200);
  const Trace trace = t.Build();
  const std::size_t width = GENERATE(80, 120);
  for (const impl::ReportSpec& spec : impl::Reports()) {
    const Table table = MustTabulate(trace, spec.name);
    for (const Format format : {Format::kColumn, Format::kTable}) {
      const std::string text = Render(table, {format, {}, width});
      std::size_t widest = 0;
      for (const std::string& line : Lines(text))
        widest = std::max(widest, impl::DisplayWidth(line));
      INFO(text);
      CHECK(widest <= width);
      for (const Column& column : table.columns)
        CHECK((table.rows.empty() || text.find(column.name) != std::string::npos));
    }
  }
}

TEST_CASE("time units") {
  const Table table = Named({"k"});
  CHECK_HAS(Render(table, {Format::kCsv, TimeUnit::kMicroseconds}), "100.0,7.900,1,7.900,");
  CHECK_HAS(Render(table, {Format::kCsv, TimeUnit::kMilliseconds}), "Total Time (ms)");
  CHECK_HAS(Render(table, {Format::kCsv, TimeUnit::kMilliseconds}), ",0.0079,");
  CHECK_HAS(Render(table, {Format::kCsv, TimeUnit::kSeconds}), "100.0,0.000007900,1,0.000007900,");
  CHECK_HAS(Render(table, {Format::kJson, TimeUnit::kMilliseconds}),
            "\"Total Time (ms)\": 0.007900,");
}

}  // namespace
}  // namespace gpuprof::testing
