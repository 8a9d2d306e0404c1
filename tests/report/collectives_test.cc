// collective_sum, and the rank that rank_sum blames.

#include "lib/format/trace_builder.h"
#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

constexpr char kAllReduceKernel[] = "ncclDevKernel_AllReduce_Sum_f32_RING_LL";
constexpr char kSendRecvKernel[] = "_Z22ncclDevKernel_SendRecv24ncclDevKernelArgsStorageILm4096EE";

// As the recorder writes NCCL's range around a call. It lasts 50 ns.
void NcclRange(Synthetic& t, const std::string& name, std::int64_t at, std::uint64_t bytes) {
  Synthetic::Entry& range = t.Range(name, at, at + 50);
  range.shape.flags = impl::kRangeNvtx | impl::kRangeNumbered;
  range.row.value = bytes;
}

Trace WithNcclDomain(const Synthetic& t) {
  impl::TraceBuilder builder;
  for (const Synthetic::Entry& entry : t.entries) {
    impl::Shape shape = entry.shape;
    shape.name = builder.chunks().Name(entry.name);
    if ((shape.flags & impl::kRangeNvtx) != 0) shape.domain = builder.chunks().Name("NCCL");
    builder.chunks().Add(entry.kind, shape, entry.row);
  }
  return impl::Storage::MakeTrace(builder.Finish(t.process, t.window));
}

Table RankSumOf(std::vector<Synthetic> ranks) {
  std::vector<impl::Segment> segments;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    ranks[i].process.rank = static_cast<int>(i);
    for (const impl::Segment& segment : ranks[i].Segments()) segments.push_back(segment);
  }
  return MustTabulate(impl::Storage::MakeTrace(segments), "rank_sum");
}

void RunFor(Synthetic& t, const std::string& kernel, std::int64_t start_ms, std::int64_t end_ms) {
  t.Kernel(kernel, start_ms * kMs + 1, start_ms * kMs + 100, end_ms * kMs + 100);
}

TEST_CASE("collectives get their names and sizes from NCCL's ranges", "[collectives]") {
  Synthetic t;
  NcclRange(t, "ncclAllReduce", 100, 1000);
  t.Kernel(kAllReduceKernel, 110, 1000, 2000);
  // NCCL has fewer kernels than operations, and one call may take two.
  NcclRange(t, "ncclReduceScatter", 200, 64);
  t.Kernel(kAllReduceKernel, 205, 3000, 3100);
  t.Kernel(kAllReduceKernel, 225, 3100, 3300);
  NcclRange(t, "ncclSend", 300, 7);
  NcclRange(t, "ncclRecv", 400, 9);
  t.Kernel(kSendRecvKernel, 500, 1500, 2500).shape.stream = 20;
  NcclRange(t, "ncclAllReduce", 600, 24);
  t.Kernel("gemm", 700, 1200, 1600);
  t.Kernel("gemm", 720, 1400, 1700);
  // Neither another GPU's compute nor a copy hides anything.
  t.Kernel("gemm", 740, 1000, 4000).shape.device = 1;
  t.Copy(1, 8, 760, 1000, 4000);

  const Table table = MustTabulate(WithNcclDomain(t), "collective_sum");
  using Row = std::vector<std::string>;
  const auto row = [&](const std::string& name) {
    return Row{At(table, name, "Count"), At(table, name, "Bytes (B)"),
               At(table, name, "Total Time (ns)"), At(table, name, "Hidden Time (ns)")};
  };
  CHECK(table.rows.size() == 3);
  CHECK(row("AllReduce") == Row{"2", "1024", "1000", "500"});
  CHECK(row("ReduceScatter") == Row{"1", "64", "300", "0"});
  CHECK(row("SendRecv") == Row{"1", "16", "1000", "200"});
  // 500 ns of the 1,800 in which any collective ran.
  CHECK_HAS(table.notes.at(0), "Compute hides 27.8%");
  CHECK_HAS(table.notes.at(1), "no time, for 1 call.");

  const Table filtered = MustTabulate(WithNcclDomain(t), "collective_sum", Filter().OnStream(20));
  REQUIRE(filtered.rows.size() == 1);
  CHECK(At(filtered, "SendRecv", "Bytes (B)") == "16");
  CHECK(At(filtered, "SendRecv", "Hidden (%)") == "20.0");
  CHECK_HAS(Render(Summary(WithNcclDomain(t))), "ReduceScatter");
}

TEST_CASE("a collective's size that is not in the trace is blank", "[collectives]") {
  Synthetic t;
  NcclRange(t, "ncclAllReduce", 100, 1000);
  t.Kernel(kAllReduceKernel, 110, 1000, 2000);
  // This call was captured, and the graph is launched twice.
  NcclRange(t, "ncclAllReduce", 200, 50);
  for (const std::int64_t at : {3000, 5000}) {
    t.Kernel(kAllReduceKernel, at, at + 100, at + 600);
    (t.entries.end() - 2)->name = "cudaGraphLaunch_v10000";
  }
  const Table table = MustTabulate(WithNcclDomain(t), "collective_sum");
  CHECK(At(table, "AllReduce", "Count") == "3");
  CHECK(At(table, "AllReduce", "Bytes (B)").empty());
  CHECK_HAS(Render(table, {Format::kJson}), "has a size for 1 of 3");

  // Release 1.0 kept no sizes, and a group of one rank runs no kernel. nvtx_sum has 38 such ranges.
  const Table alone =
      MustTabulate(MustLoad(GPUPROF_TEST_DATA "/v1/ddp_nccl.gpuprof"), "collective_sum");
  CHECK(At(alone, "AllReduce", "Count") == "38");
  CHECK(At(alone, "AllReduce", "Bytes (B)").empty());
  CHECK(At(alone, "AllReduce", "Total Time (ns)").empty());
}

TEST_CASE("torch.profiler gives a collective's size by its shape or its kernel", "[collectives]") {
  const Table old =
      MustTabulate(MustLoad(GPUPROF_TEST_DATA "/imports/old_kineto.json"), "collective_sum");
  CHECK(At(old, "AllReduce", "Bytes (B)") == "500");
  CHECK(At(old, "AllReduce", "Hidden (%)") == "25.0");

  const Scratch scratch;
  WriteFile("new.json", R"([
      {"ph": "X", "cat": "kernel", "name": "ncclDevKernel_SendRecv", "ts": 1, "dur": 2,
       "args": {"Collective name": "all_to_allv", "In msg nelems": 300, "dtype": "BFloat16"}},
      {"ph": "X", "cat": "kernel", "name": "ncclDevKernel_Generic", "ts": 4, "dur": 2,
       "args": {"Collective name": "_allgather_base", "In msg nelems": 300, "dtype": "Novel"}}])");
  REQUIRE(Gpuprof({"export", "new.json", "-o", "new.gpuprof"}).code == 0);
  const Trace trace = MustLoad("new.gpuprof");
  CHECK(At(MustTabulate(trace, "collective_sum"), "AllToAll", "Bytes (B)") == "600");
  CHECK(At(MustTabulate(trace, "collective_sum"), "AllGather", "Bytes (B)").empty());
  CHECK(ColumnOf(MustTabulate(trace, "cuda_gpu_trace"), "Bytes (MB)").at(0).empty());
}

TEST_CASE("the rank that sleeps is blamed, not those that wait for it", "[collectives]") {
  const int sleeper = GENERATE(0, 1, 3);
  // How far rank 2's clock is off.
  const std::int64_t skew_ms = GENERATE(0, 7, 5000);
  CAPTURE(sleeper, skew_ms);
  std::vector<Synthetic> ranks(4);
  ranks[2].process.host = "elsewhere";
  for (int rank = 0; rank < 4; ++rank) {
    for (std::int64_t step = 0; step < 5; ++step) {
      const std::int64_t begin = 100 * step + (rank == 2 ? skew_ms : 0);
      const std::int64_t awake = begin + (rank == sleeper ? 50 : 0);
      RunFor(ranks[static_cast<std::size_t>(rank)], "gemm", awake, awake + 10);
      RunFor(ranks[static_cast<std::size_t>(rank)], kAllReduceKernel, awake + 10, begin + 62);
    }
  }
  const Table table = RankSumOf(ranks);
  CHECK_HAS(table.notes.back(), "The worst is rank " + std::to_string(sleeper));
  CHECK_HAS(table.notes.back(), "came last to 5 of the 5 collectives");
  using Column = std::vector<std::string>;
  CHECK(ColumnOf(table, "Rank").at(0) == std::to_string(sleeper));
  CHECK(ColumnOf(table, "Waited For (ns)") == Column{"250000000", "0", "0", "0"});
  CHECK(ColumnOf(table, "Waiting (ns)") == Column{"0", "250000000", "250000000", "250000000"});
  CHECK(ColumnOf(table, "Collective Time (ns)").at(0) == "10000000");
}

TEST_CASE("collectives are matched by time where their order misleads", "[collectives]") {
  std::vector<Synthetic> ranks(4);
  SECTION("two groups, of which one is late") {
    for (const std::int64_t begin : {0, 100}) {
      RunFor(ranks[0], kAllReduceKernel, begin, begin + 1);
      RunFor(ranks[1], kAllReduceKernel, begin, begin + 1);
      RunFor(ranks[2], kAllReduceKernel, begin, begin + 42);
      RunFor(ranks[3], kAllReduceKernel, begin + 40, begin + 42);
      for (Synthetic& rank : ranks) RunFor(rank, kSendRecvKernel, begin + 50, begin + 51);
    }
    const Table table = RankSumOf(ranks);
    CHECK(At(table, "3", "Waited For (ns)") == "80000000");
    CHECK(At(table, "0", "Waited For (ns)") == "0");
  }
  SECTION("a rank that missed the first") {
    ranks.resize(2);
    RunFor(ranks[0], kAllReduceKernel, 0, 1);
    RunFor(ranks[0], kAllReduceKernel, 10, 40);
    RunFor(ranks[1], kAllReduceKernel, 35, 40);
    CHECK(At(RankSumOf(ranks), "1", "Waited For (ns)") == "25000000");
  }
  SECTION("ranks that take turns") {
    ranks.resize(2);
    for (const std::int64_t step : {0, 1}) {
      RunFor(ranks[0], kAllReduceKernel, 100 * step + 20 * step, 100 * step + 30);
      RunFor(ranks[1], kAllReduceKernel, 100 * step + 20 * (1 - step), 100 * step + 30);
    }
    CHECK_HAS(RankSumOf(ranks).notes.back(), "No one rank holds up the collectives");
  }
  SECTION("nothing in common") {
    ranks.resize(2);
    RunFor(ranks[0], kAllReduceKernel, 0, 90);
    RunFor(ranks[1], kSendRecvKernel, 80, 90);
    const Table table = RankSumOf(ranks);
    CHECK(At(table, "0", "Waiting (ns)").empty());
    CHECK_HAS(table.notes.back(), "who waits for whom is unknown");
  }
}

// Pairs 0-1 and 2-3 never meet. The first is slower but even; in the second, rank 2 waits for 3.
TEST_CASE("groups that run the same sequence apart are not taken for one", "[collectives]") {
  std::vector<Synthetic> ranks(4);
  for (const std::int64_t begin : {0, 100, 200}) {
    RunFor(ranks[0], kAllReduceKernel, begin + 90, begin + 91);
    RunFor(ranks[1], kAllReduceKernel, begin + 90, begin + 91);
    RunFor(ranks[2], kAllReduceKernel, begin + 10, begin + 35);
    RunFor(ranks[3], kAllReduceKernel, begin + 30, begin + 35);
  }
  SECTION("on one host, whose clock they share") {
    for (Synthetic& rank : ranks) rank.process.host = "one";
    const Table table = RankSumOf(ranks);
    CHECK_HAS(table.notes.back(), "The worst is rank 3");
    CHECK(At(table, "2", "Waiting (ns)") == "60000000");
    CHECK(At(table, "3", "Waiting (ns)") == "0");
  }
  SECTION("on two hosts, whose clocks may be 56 ms apart") {
    ranks[2].process.host = ranks[3].process.host = "elsewhere";
    const Table table = RankSumOf(ranks);
    CHECK_HAS(table.notes.back(), "separate groups or their clocks disagree");
    CHECK(At(table, "2", "Waiting (ns)").empty());
  }
}

TEST_CASE("a straggler is found on hosts whose clocks disagree and drift", "[collectives]") {
  std::vector<Synthetic> ranks(4);
  ranks[2].process.host = ranks[3].process.host = "elsewhere";
  for (std::int64_t step = 0; step < 5; ++step) {
    for (std::size_t rank = 0; rank < 4; ++rank) {
      const std::int64_t begin = 100000 * step + (rank >= 2 ? 500 + 2 * step : 0);
      RunFor(ranks[rank], kAllReduceKernel, begin + (rank == 3 ? 50 : 0), begin + 52);
    }
  }
  const Table table = RankSumOf(ranks);
  CHECK_HAS(table.notes.back(), "The worst is rank 3");
  CHECK(At(table, "0", "Waiting (ns)") == "250000000");
}

TEST_CASE("kernels that no skew of clocks brings together are not matched", "[collectives]") {
  std::vector<Synthetic> ranks(2);
  ranks[1].process.host = "elsewhere";
  for (std::int64_t step = 0; step < 3; ++step) {
    RunFor(ranks[0], kAllReduceKernel, 100 * step, 100 * step + 9);
    RunFor(ranks[1], kAllReduceKernel, 110 * step + 20, 110 * step + 21);
  }
  CHECK_HAS(RankSumOf(ranks).notes.back(), "who waits for whom is unknown");
}

// In each of 5 steps, rank 3 comes 100 us late to its pair 2-3, beside the pair 0-1. Both 2 and 3
// then come as late to the pairs 0-2 and 1-3, which end at one time. describe(a, b) gives the
// arguments that name a pair.
template <class F>
Table RankSumOfCrossedPairs(F describe) {
  std::vector<std::string> files;
  for (int rank = 0; rank < 4; ++rank) {
    std::string events;
    const auto reduce = [&](int partner, int start_us, int end_us) {
      events += std::string(events.empty() ? "" : ",") +
                R"({"ph": "X", "cat": "kernel", "name": "ncclDevKernel_Generic", "ts": )" +
                std::to_string(start_us) + R"(, "dur": )" + std::to_string(end_us - start_us) +
                R"(, "args": {"Collective name": "allreduce")" +
                describe(std::min(rank, partner), std::max(rank, partner)) + "}}";
    };
    for (int begin = 1000; begin <= 5000; begin += 1000) {
      const int paired = begin + (rank < 2 ? 100 : 200);
      reduce(rank ^ 1, begin + (rank == 3 ? 100 : 0), paired);
      reduce(rank ^ 2, paired, begin + 700);
    }
    files.push_back("rank" + std::to_string(rank) + ".json");
    WriteFile(files.back(), R"({"distributedInfo": {"rank": )" + std::to_string(rank) +
                                R"(}, "traceEvents": [)" + events + "]}");
  }
  return MustTabulate(*Load(files), "rank_sum");
}

TEST_CASE("torch.profiler's collectives are matched within their groups", "[collectives]") {
  const Scratch scratch;
  const std::string form = GENERATE("name", "ranks as text", "ranks as a list");
  CAPTURE(form);
  const Table table = RankSumOfCrossedPairs([&](int a, int b) {
    const std::string list = "[" + std::to_string(a) + ", " + std::to_string(b) + "]";
    // A name must not be taken for the operation.
    if (form == "name") return R"(, "Process Group Name": "reduce_scatter)" + list + '"';
    return R"(, "Process Group Name": "1", "Process Group Ranks": )" +
           (form == "ranks as text" ? '"' + list + '"' : list);
  });
  using Column = std::vector<std::string>;
  CHECK_HAS(table.notes.back(), "The worst is rank 3");
  CHECK(ColumnOf(table, "Waited For (ns)") == Column{"1000000", "500000", "0", "0"});
  CHECK(ColumnOf(table, "Waiting (ns)") == Column{"0", "500000", "500000", "500000"});
  CHECK(At(MustTabulate(MustLoad("rank0.json"), "collective_sum"), "AllReduce", "Count") == "10");
}

TEST_CASE("of ranks that come late together, none is blamed", "[collectives]") {
  const Scratch scratch;
  const Table table = RankSumOfCrossedPairs([](int, int) { return std::string(); });
  CHECK_HAS(table.notes.back(), "No one rank");

  std::vector<Synthetic> ranks(3);
  RunFor(ranks[0], kAllReduceKernel, 0, 100);
  RunFor(ranks[1], kAllReduceKernel, 90, 100);
  RunFor(ranks[2], kAllReduceKernel, 89, 100);
  CHECK_HAS(RankSumOf(ranks).notes.back(), "several come last");
}

TEST_CASE("without collectives, the rank that takes longest is blamed", "[collectives]") {
  const auto verdict = [](std::int64_t first_ms, std::int64_t step_ms) {
    std::vector<Synthetic> ranks(2);
    for (std::int64_t step = 0; step < 5; ++step) {
      RunFor(ranks[0], "gemm", 100 * step, 100 * step + 10);
      RunFor(ranks[1], "gemm", first_ms + step_ms * step, first_ms + step_ms * step + 10);
    }
    return RankSumOf(ranks).notes.back();
  };
  CHECK_HAS(verdict(0, 150), "The worst is rank 1");
  CHECK_HAS(verdict(0, 50), "The worst is rank 0");
  // The ranks meet on the host after each step.
  CHECK_HAS(verdict(50, 100), "The worst is rank 1");
  CHECK_HAS(verdict(1, 100), "No rank stands out.");
}

}  // namespace
}  // namespace gpuprof::testing
