// What no trace at hand brings about. tests/python compares whole tables with dump's lines.

#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/analyze/job_coverage.h"
#include "lib/analyze/range_paths.h"
#include "lib/convert/column_batch.h"
#include "lib/convert/record_fields.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

// Each kernel's path, with its names in brackets.
std::vector<std::string> PathsOfKernels(const Synthetic& trace) {
  const Result<impl::Selection> selection = impl::Selection::Make(trace.Build(), {});
  impl::RangePaths paths(selection->model());
  impl::RecordPlace place;
  std::vector<std::string> texts;
  impl::TypedVisitor visitor([&](impl::RecordType /*type*/, const auto& /*record*/) {
    const impl::TextList* path = paths.Of(place);
    std::string& text = texts.emplace_back(path == nullptr ? "unknown" : "");
    if (path == nullptr) return;
    for (const std::string_view name : *path) text.append("[").append(name).append("]");
  });
  impl::VisitSelection(*selection, visitor, place, impl::Kind::kKernel);
  return texts;
}

TEST_CASE("a range path that is unknown differs from one that is empty", "[columns]") {
  Synthetic trace;
  trace.Kernel("outside", 100, 200, 300);
  SECTION("its call is lost") {
    trace.Range("a/b", 1000, 2000);
    trace.Range("c", 1100, 1900);
    trace.Kernel("inside", 1200, 1300, 1400);
    trace.Kernel("lost", 1500, 1600, 1700);
    trace.LoseCall();
    CHECK(PathsOfKernels(trace) == std::vector<std::string>{"", "[a/b][c]", "unknown"});
  }
  SECTION("no range was opened") { CHECK(PathsOfKernels(trace) == std::vector<std::string>{""}); }
  SECTION("ranges were not recorded") {
    trace.window.sources &= ~impl::kRangeSources;
    CHECK(PathsOfKernels(trace) == std::vector<std::string>{"unknown"});
  }
}

TEST_CASE("a number that int64 cannot hold is null, and not negative", "[columns]") {
  impl::ColumnBatch batch({{"bytes", impl::ColumnType::kInt, true}});
  for (const std::uint64_t bytes : {std::uint64_t{INT64_MAX}, std::uint64_t{INT64_MAX} + 1}) {
    batch.Add("bytes", bytes);
    batch.EndRow();
  }
  CHECK((batch.Buffers()[0].at(0) & 0b11) == 0b01);
}

TEST_CASE("a column's text is valid UTF-8, and each text is in it once", "[columns]") {
  impl::TextDictionary dictionary;
  const std::string text = "a\xFF", copy = "a\xFF";
  CHECK(dictionary.IndexOfLasting(text) == 0);
  CHECK(dictionary.IndexOfLasting(copy) == 0);
  CHECK(dictionary.IndexOf("a\\xFF") == 0);
  CHECK(dictionary.bytes() == "a\\xFF");
}

TEST_CASE("long names fill a batch before its rows do", "[columns]") {
  impl::ColumnBatch batch({{"name", impl::ColumnType::kText, true}});
  for (int row = 0; row < 12 && !batch.Full(); ++row) {
    batch.Text("name", std::string(1 << 20, static_cast<char>('a' + row)));
    batch.EndRow();
  }
  CHECK(batch.rows() == 8);
}

TEST_CASE("an absurd job size lists only so many missing ranks", "[columns]") {
  impl::Model model;
  impl::ProcessInfo& process = model.processes.emplace_back().info;
  process.rank = 1;
  process.ranks = UINT32_MAX;
  CHECK(impl::MissingRanks(model, 3).empty());
  model.whole_job = true;
  CHECK(impl::MissingRanks(model, 3) == std::vector<int>{0, 2, 3});
}

}  // namespace
}  // namespace gpuprof::testing
