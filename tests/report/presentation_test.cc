// What people are shown, against what programs read.

#include <cstddef>
#include <string>
#include <vector>

#include "lib/convert/sqlite.h"
#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

constexpr char kTriad[] = "void each<Stream::triad()::{lambda(long)#1}>(long)";
constexpr char kScale[] = "void each<Stream::scale()::{lambda(long)#1}>(long)";

std::size_t TimesSaid(const std::string& text, const std::string& part) {
  std::size_t count = 0;
  for (std::size_t at = 0; (at = text.find(part, at)) != std::string::npos; ++at) ++count;
  return count;
}

TEST_CASE("people see short names, programs the full ones, and both select the row") {
  const Trace trace = Step({{kTriad, 700}, {kTriad, 700}, {kScale, 500}}).Build();
  const char* const report = GENERATE("cuda_gpu_kern_sum", "cuda_gpu_trace",
                                      "cuda_kern_exec_sum:nvtx-name", "nvtx_kern_sum");
  const Table table = MustTabulate(trace, report);
  CHECK_HAS(table, "each<triad>");
  CHECK_LACKS(table, "lambda");
  CHECK_HAS(Render(table, {Format::kMarkdown}), "each\\<triad\\>");
  CHECK_HAS(Render(table, {Format::kCsv}), kTriad);
  CHECK_LACKS(Render(table, {Format::kCsv}), "each<triad>");
  CHECK_HAS(Render(table, {Format::kJson}), "each<triad>\"");
  CHECK_HAS(Render(MustTabulate(trace, report + std::string(":short")), {Format::kCsv}),
            "each<triad>");
  CHECK_HAS(Render(MustTabulate(trace, report + std::string(":full")), {{}, {}, 0}), kTriad);

  CHECK(ColumnOf(MustTabulate(trace, "cuda_gpu_kern_sum", Filter().Kernel("each<triad>")),
                 "Name") == std::vector<std::string>{kTriad});
  CHECK(Outcome(trace, Kernels("each<triad>").Count() == 2) == "passed");
  CHECK_HAS(Check(trace, Kernels().Count() == 0), "each<scale>");
}

TEST_CASE("the summary opens with the overview, in readable units, and keeps its tables' places") {
  Synthetic t = Step({{"work", 2500}});
  t.Copy(1, 3000000, 100, 30000, 180000);
  t.window.end_ns = Synthetic::kOrigin + 200000;
  const Report summary = Summary(t.Build());
  const std::string text = Render(summary);
  CHECK(text.find("(overview)") < text.find("(cuda_gpu_kern_sum)"));
  CHECK(text.find("(cuda_gpu_kern_sum)") < text.find("(cuda_api_sum)"));
  CHECK_HAS(text, "2.5 us  work");
  CHECK_HAS(text, "[CUDA memcpy Host-to-Device]   20.0 GB/s");
  CHECK_HAS(text, "2.86 MiB");
  CHECK(summary.tables.front().name == "cuda_api_sum");
  CHECK(summary.tables.back().name == "overview");
  CHECK_HAS(Render(summary, {Format::kCsv}), "100.0,2500,1,2500.0,2500.0,2500,work\n");
  CHECK_HAS(Render(summary, {Format::kColumn, TimeUnit::kMilliseconds}), "Total Time (ms)");

  const Scratch scratch;
  Save(t, "t.gpuprof");
  CHECK_LACKS(Gpuprof({"stats", "t.gpuprof"}).out, "Total Time (ns)");
  CHECK_HAS(Gpuprof({"stats", "t.gpuprof", "--timeunit", "ns"}).out, "Total Time (ns)");
}

TEST_CASE("the summary says each note once, and a table alone still has its own") {
  Synthetic t;
  t.window.sources = 0;
  t.window.Add({impl::kAllSources, CoverageState::kUnavailable, "There is no driver."});
  const Report summary = Summary(t.Build());
  const std::string text = Render(summary);
  CHECK(TimesSaid(text, "There is no driver.") == 1);
  CHECK_HAS(text, "(cuda_gpu_kern_sum): no data");
  CHECK_LACKS(text, "0%");
  CHECK_HAS(summary.tables[1], "There is no driver.");

  Synthetic lossy = Step({{"work", 100}});
  lossy.window.Add({impl::kGpuWork, CoverageState::kPartial, "Some were lost."});
  CHECK(TimesSaid(Render(Summary(lossy.Build())), "Some were lost.") == 1);
  CHECK_HAS(Summary(lossy.Build()), "(cuda_gpu_kern_sum): partial");
}

TEST_CASE("PyTorch's ranges add up by operator in a terminal, and elsewhere on request") {
  Synthetic t;
  t.Range("aten::empty, op_id = 1", 0, 5000);
  for (const std::int64_t at : {6000, 7000, 8000}) {
    t.Range("aten::conv2d, seq = 4, op_id = " + std::to_string(at), at, at + 500);
    t.Kernel("conv", at + 100, at + 200, at + 300);
  }
  const Trace trace = t.Build();
  Table tree = MustTabulate(trace, "range_tree");
  CHECK(tree.rows.size() == 4);
  CHECK_LACKS(tree, "op_id");
  CHECK(Text(tree).find("aten::conv2d") < Text(tree).find("aten::empty"));
  CHECK_HAS(MustTabulate(trace, "range_tree:full"), "op_id = 1");
  CHECK_LACKS(MustTabulate(trace, "range_tree:rows=1"), "aten::empty");
  const Table grouped = MustTabulate(trace, "range_tree:by-operator");
  CHECK(ColumnOf(grouped, "Range") == std::vector<std::string>{"aten::conv2d", "aten::empty"});
  CHECK(At(grouped, "aten::conv2d", "Summed GPU Time (ns)") == "300");
  CHECK(At(MustTabulate(trace, "nvtx_sum:by-operator"), ":aten::conv2d", "Instances") == "3");
  CHECK(Outcome(trace, Kernels().In("aten::conv2d").Count() == 3) == "passed");

  tree.rows.resize(1);  // a program's own changes show
  CHECK_LACKS(tree, "conv2d");
}

TEST_CASE("each panel of call_sites tells its rows apart, even without sites") {
  const Trace trace = MustLoad(GPUPROF_TEST_DATA "/programs/resnet_steady.gpuprof");
  const std::string text = Render(MustTabulate(trace, "call_sites"), {Format::kColumn, {}, 120});
  CHECK_HAS(text, "Host Time (ns)  Kernel");
}

TEST_CASE("findings that a terminal's table cuts follow it in full") {
  const Trace trace = MustLoad(GPUPROF_TEST_DATA "/programs/resnet_steady.gpuprof");
  const Table table = MustTabulate(trace, "findings");
  CHECK_HAS(Render(table, {Format::kColumn, {}, 120}),
            "Fix: Fuse them, or capture them in a CUDA graph.");
  CHECK_LACKS(Render(table, {Format::kColumn, {}, 0}), "Fix: ");
}

TEST_CASE("the summary says when it leaves findings out") {
  Synthetic t;
  const auto fail = [&](int i) {
    t.Call("cudaCall" + std::to_string(i), 1000 * i).shape.result = 1;
  };
  for (int i = 1; i <= 5; ++i) fail(i);
  CHECK_LACKS(Summary(t.Build()), "costliest");
  fail(6);
  CHECK_HAS(Summary(t.Build()), "Of 6 findings, the 5 costliest are shown.");
}

TEST_CASE("streams and threads show their names") {
  Synthetic t = Step({{"work", 100}});
  t.process.streams = {{7, 1, true, "upload"}};
  t.process.threads = {{1, "loader"}};
  CHECK_HAS(MustTabulate(t.Build(), "cuda_gpu_trace"), "7 (upload)");
  CHECK_HAS(MustTabulate(t.Build(), "cuda_kern_exec_sum"), "1 (loader)");
  CHECK(ColumnOf(MustTabulate(t.Build(), "cuda_gpu_trace"), "Strm") ==
        std::vector<std::string>{"7"});

  const Scratch scratch;
  WriteFile("named.sqlite", ReadFile(kKnown));
  impl::Database database("named.sqlite", "", true);
  database.Execute(
      "DROP TABLE TARGET_INFO_CUDA_STREAM; CREATE TABLE TARGET_INFO_NVTX_CUDA_STREAM AS SELECT "
      "DISTINCT 'lane' AS name, globalPid >> 24 & 0xFFFFFF AS processId, streamId FROM "
      "CUPTI_ACTIVITY_KIND_KERNEL");
  REQUIRE_OK(database.status());
  CHECK_HAS(Gpuprof({"stats", "named.sqlite", "-r", "cuda_gpu_trace"}).out, "7 (lane)");
  CHECK(CheckCode("named.sqlite", "Kernels().OnStream(0).Count() > 0") == 0);
}

}  // namespace
}  // namespace gpuprof::testing
