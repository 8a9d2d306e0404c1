// Counters and hot lines, in traces from an H100. The expected values follow from the source of
// examples/transposes.cuh and tests/gpu/counted_kernels.cu, or are ncu's.

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "lib/format/counter_names.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

std::string CountedPath(const std::string& name) {
  return GPUPROF_TEST_DATA "/counters/" + name + ".gpuprof";
}

void AddRangeCounter(Synthetic& trace, std::uint64_t range, const char* name, std::uint64_t value) {
  trace.window.sources |= impl::Bit(Source::kCounters);
  trace.entries.push_back(
      {impl::Kind::kCounter, {}, {Synthetic::kOrigin, Synthetic::kOrigin, 0, range, value}, name});
}

TEST_CASE("each transpose is told what is wrong with it") {
  const Trace trace = MustLoad(CountedPath("transposes"));
  const Table table = MustTabulate(trace, "range_counters");
  CHECK(ColumnOf(table, "Verdict") ==
        std::vector<std::string>{"scattered stores", "bank conflicts", "bound by DRAM"});
  CHECK_HAS(Summary(trace), "Pad each row");
  CHECK_HAS(Check(trace, Ranges("naive").SectorsPerRequest() <= 4), "stores are not coalesced");

  // Each warp's load of a tile's column takes 31 more turns.
  constexpr std::int64_t kConflicts = 4096 * 4096 / 32 * 31;
  GPUPROF_CHECK(trace, Ranges("tiled").BankConflicts() >= kConflicts * 98 / 100 &&
                           Ranges("tiled").BankConflicts() <= kConflicts);
  GPUPROF_CHECK(trace, Ranges("padded").BankConflicts() == 0 &&
                           Ranges("padded").SectorsPerRequest() == 4 &&
                           Ranges("naive").SectorsPerRequest() == 32);
  GPUPROF_CHECK(trace, Ranges("naive").Instructions() == 3'670'016 &&
                           Ranges().Instructions() == 3'670'016 + 2 * 6'422'528);
  GPUPROF_CHECK(trace, Ranges("padded").DramRead() >= 64_MiB &&
                           Ranges("padded").DramRead() <= 65_MiB &&
                           Ranges("padded").DramUtilization() >= 0.8 &&
                           Ranges("padded").LocalMemoryTraffic() == 0);
  CHECK(Outcome(trace, Kernels("naive").DramRead() >= 0) == "inconclusive");
  CHECK(Outcome(trace, Kernels("naive").BankConflicts() == 0) == "error");
  CHECK_HAS(Check(trace, Ranges("naive").Counter("dram__bytes_raed.sum") > 0),
            "Did you mean \"dram__bytes_read.sum\"?");
  CHECK_HAS(MustTabulate(trace, "roofline"), "SetFlops");
}

TEST_CASE("the command checks and dumps counters") {
  const std::string path = CountedPath("transposes");
  const auto status = [&](const char* claim) { return Gpuprof({"check", path, "-e", claim}).code; };
  CHECK(status("Ranges(\"padded\").Counter(\"sm__ctas_launched.sum\") == 16384") == 0);
  CHECK(status("Ranges(\"tiled\").BankConflicts() <= 100") == 1);
  const std::string dump = Gpuprof({"dump", path, "--range", "naive"}).out;
  CHECK_HAS(dump, R"("range":"naive","name":"smsp__inst_executed.sum","amount":3670016.0)");
  CHECK_LACKS(dump, "padded");
}

TEST_CASE("FLOPs are exact, and place each range under its roof") {
  const Trace trace = MustLoad(CountedPath("flops"));
  GPUPROF_CHECK(trace, Ranges("gemm").Flops() == std::int64_t{2} * 4096 * 4096 * 4096 &&
                           Ranges("saxpy").Flops() == 2 << 24 && Ranges("copy").Flops() == 0);
  GPUPROF_CHECK(
      trace, Ranges("gemm").TensorUtilization() >= 0.8 && Ranges("copy").TensorUtilization() == 0);
  // 1,000 fused multiply-adds on pairs of halves, in each of 262,144 threads.
  CHECK(Outcome(trace, Ranges("half").Flops() == std::int64_t{4000} << 18) == "inconclusive");
  CHECK(Outcome(trace, Ranges("half").Flops() == 0) == "inconclusive");

  const Table roofline = MustTabulate(trace, "roofline");
  CHECK(At(roofline, "gemm", "Roof") == "compute");
  CHECK(At(roofline, "saxpy", "Roof") == "memory");
  CHECK(At(roofline, "half", "FLOPs").empty());
  // Two FLOPs for each float that is written and two that are read, at 3,352 GB/s.
  const auto saxpy = [&](const char* column) { return std::stod(At(roofline, "saxpy", column)); };
  const double least_ns = 12.0 * (1 << 24) / 3352;
  CHECK(std::abs(saxpy("FLOPs/Byte") - 2.0 / 12) < 0.04);
  CHECK(std::abs(saxpy("Share of Roof (%)") - 100 * least_ns / saxpy("GPU Time (ns)")) < 4);
}

TEST_CASE("counters that missed some of a range's work give no value") {
  const bool graph = GENERATE(true, false);
  Synthetic trace;
  const std::uint64_t range = trace.Range("r", 100, 200).row.id;
  impl::Shape& kernel = trace.Kernel("k", 150, 300, 400).shape;
  kernel.graph_node = graph ? 1 : 0;
  kernel.context = graph ? 0 : 2;
  AddRangeCounter(trace, range, impl::counter::kDramRead, 7);
  AddRangeCounter(trace, range, impl::counter::kSingle.fused, 0);
  const Verdict patched = Check(trace.Build(), Ranges().Counter(impl::counter::kSingle.fused) == 0);
  CHECK(Outcome(patched) == "inconclusive");
  CHECK_HAS(patched, graph ? "launched a graph" : "another context");
  CHECK(Outcome(trace.Build(), Ranges().DramRead() == 7) == (graph ? "passed" : "inconclusive"));
}

TEST_CASE("a metric that is no sum must meet its bound in each range") {
  Synthetic trace;
  AddRangeCounter(trace, trace.Range("r", 100, 200).row.id, "sm__cycles_active.max", 10);
  AddRangeCounter(trace, trace.Range("r", 300, 400).row.id, "sm__cycles_active.max", 30);
  const Metric<double> most = Ranges("r").Counter("sm__cycles_active.max");
  CHECK(Outcome(trace.Build(), most <= 30) == "passed");
  CHECK(Outcome(trace.Build(), most >= 20) == "failed");
  CHECK(At(MustTabulate(trace.Build(), "counter_sum"), "r", "Total").empty());
}

TEST_CASE("the slow line comes first") {
  const Trace trace = MustLoad(CountedPath("hot_lines"));
  const Table table = MustTabulate(trace, "hot_lines");
  CHECK(ColumnOf(table, "Line")[0] == "counted_kernels.cu:51");
  CHECK(ColumnOf(table, "Main Reason")[0] == "waits for global memory");
  CHECK_HAS(Summary(trace), "counted_kernels.cu:51");
  CHECK_LACKS(MustTabulate(trace, "hot_lines", Filter().Kernel("naive")), "counted_kernels.cu");
  CHECK_HAS(Gpuprof({"dump", CountedPath("hot_lines")}).out,
            R"("line":51,"reason":"long_scoreboard")");
}

}  // namespace
}  // namespace gpuprof::testing
