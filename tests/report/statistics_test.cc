// Tables that were worked out by hand, and properties that every table must have.

#include <numeric>

#include "lib/analyze/samples.h"
#include "lib/report/catalog.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

std::string Csv(const Trace& trace, const std::string& report, const Filter& filter = {}) {
  const std::string text = Render(MustTabulate(trace, report, filter), {Format::kCsv});
  return text.substr(text.find('\n') + 1);
}

TEST_CASE("statistics by hand: an even median, the sample deviation, and halves that round up") {
  Synthetic t;
  for (const std::int64_t ns : {1, 2, 3, 7}) t.Kernel("a", 100 * ns, 1000 * ns, 1001 * ns);
  t.Kernel("b", 900, 9000, 9187);
  t.Copy(1, 2500, 950, 9500, 9600);
  // a: mean 3.25; squares 5.0625 + 1.5625 + 0.0625 + 14.0625 = 20.75; sqrt(20.75 / 3) = 2.63.
  CHECK(Csv(t.Build(), "cuda_gpu_kern_sum") ==
        "93.5,187,1,187.0,187.0,187,187,0.0,b\n6.5,13,4,3.3,2.5,1,7,2.6,a\n");
  CHECK(Csv(t.Build(), "cuda_gpu_mem_size_sum") ==
        "0.003,1,0.003,0.003,0.003,0.003,0.000,[CUDA memcpy Host-to-Device]\n");
}

TEST_CASE("the median of many values equals that of sorting them") {
  // At a spread of 2^15, the median is at the edge of what is tallied.
  const std::uint64_t spread = std::uint64_t{1} << GENERATE(0, 5, 14, 15, 16, 33, 40);
  std::mt19937_64 random(GENERATE(1, 2, 3, 4));
  std::vector<std::int64_t> values(40000 + random() % 2);
  impl::Samples samples;
  for (std::int64_t& value : values)
    samples.Add(value = static_cast<std::int64_t>(700 + random() % spread));
  std::sort(values.begin(), values.end());
  CHECK(samples.Summarize()->median ==
        static_cast<double>(values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2);
  CHECK(samples.Summarize()->total ==
        std::accumulate(values.begin(), values.end(), std::int64_t{0}));
}

TEST_CASE("a copy of over a second has its true throughput") {
  Synthetic t;
  t.Copy(1, 4000000000, 0, 100, 2000000100);
  CHECK(ColumnOf(MustTabulate(t.Build(), "cuda_gpu_trace"), "Throughput (MB/s)") ==
        std::vector<std::string>{"2000.000"});
}

TEST_CASE("two overlapping kernels of 10 ms in nested ranges sum to 20 ms and are busy for 10") {
  Synthetic t;
  t.Range("outer", 0, 1000);
  t.Range("inner", 100, 400);
  t.Kernel("a", 50, kMs, 11 * kMs);
  t.Kernel("b", 200, kMs, 11 * kMs).shape.stream = 8;
  const Trace trace = t.Build();
  CHECK(Csv(trace, "gpu_busy") == "H100 (0),2,20000000,10000000,0,10000000,100.0\n");
  CHECK(Csv(trace, "range_tree") ==
        "outer,0,1,1000,700,2,0,0,20000000\n  inner,1,1,300,300,1,0,0,10000000\n");
  GPUPROF_CHECK(
      trace, Kernels().In("outer").TotalTime() == 20ms && Kernels().In("outer").BusyTime() == 10ms);
}

TEST_CASE("a GPU is not idle while it runs what a filter left out") {
  Synthetic t;
  t.Kernel("a", 0, 100, 200);
  t.Kernel("b", 20, 300, 5000);
  t.Kernel("a", 40, 5050, 5100);
  const Filter only_a = Filter().Kernel("a");
  CHECK(Csv(t.Build(), "gpu_gaps", only_a) ==
        "50,5000,0,its own code,50,,a,queued and waiting,50,launch latency,,,\n");
  CHECK_HAS(Render(MustTabulate(t.Build(), "gpu_busy", only_a)), "left out counts as idle");
}

TEST_CASE("peak memory and unfreed allocations") {
  Synthetic t;
  t.Free(0x9000, 50);  // from before Start
  t.Allocate(0x1000, 100, 100);
  t.Allocate(0x2000, 200, 200);
  t.Free(0x1000, 300);
  t.Allocate(0x3000, 50, 400);
  t.Free(0x3000, 500);
  t.Label("leak", 0x2000, 200, 600);
  CHECK(Csv(t.Build(), "mem_peak") == "Managed,0,300,200,3,200\n");
  CHECK(Csv(t.Build(), "mem_unfreed") == "200,Managed,0,0x2000,200,leak\n");
}

TEST_CASE("occupancy on an H100, and what limits it") {
  Synthetic t;
  t.Kernel("full", 0, 100, 500);
  t.Kernel("registers", 20, 100, 400).shape.registers = 128;             // 16 warps fit
  t.Kernel("shared", 40, 100, 300).shape.dynamic_shared_bytes = 100000;  // 2 blocks fit
  t.Kernel("small", 60, 100, 200).shape.block_x = 32;                    // 32 blocks of one warp
  const Table table = MustTabulate(t.Build(), "kern_occupancy");
  CHECK(ColumnOf(table, "Occupancy (%)") ==
        std::vector<std::string>{"100.0", "25.0", "25.0", "50.0"});
  CHECK(ColumnOf(table, "Limited By") ==
        std::vector<std::string>{"none", "registers", "shared memory", "block size"});
  t.process.devices.clear();
  CHECK(At(MustTabulate(t.Build(), "kern_occupancy"), "full", "Occupancy (%)").empty());
}

TEST_CASE("filters and report arguments") {
  Synthetic t;
  t.Range("step", 0, 100);
  t.Kernel("_Z1aIiEvv", 10, 1000, 2000);
  t.Kernel("b", 200, 3000, 3500).shape.device = 1;
  t.Kernel("c", 300, 5000, 5100).shape.stream = 9;
  const auto names = [trace = t.Build()](const Filter& filter, const std::string& arguments = "") {
    return ColumnOf(MustTabulate(trace, "cuda_gpu_kern_sum" + arguments, filter), "Name");
  };
  using Names = std::vector<std::string>;
  CHECK(names(Filter().In("step")) == Names{"void a<int>()"});
  CHECK(names(Filter().Between(1999ns, 3000ns), ":mangled") == Names{"_Z1aIiEvv", "b"});
  CHECK(names(Filter().OnDevice(1)) == Names{"b"});
  CHECK(names(Filter().OnStream(9)) == Names{"c"});
  CHECK(names(Filter().Kernel("a"), ":base:nvtx-name") == Names{"step/a"});
  CHECK(names({}, ":rows=1:base") == Names{"a"});
  CHECK_HAS(Tabulate(t.Build(), "cuda_gpu_kern_sm").status(),
            "Did you mean \"cuda_gpu_kern_sum\"?");
  CHECK_HAS(Tabulate(t.Build(), "nvtx_sum:base").status(), "has no argument \"base\"");
  CHECK_HAS(Summary(t.Build(), Filter().In("stpe")), "Did you mean \"step\"?");
}

TEST_CASE("no report is ever just skipped") {
  Synthetic idle;
  Synthetic off;
  off.window.sources = 0;
  for (const impl::ReportSpec& spec : impl::Reports()) {
    if (spec.sources == 0 || std::string(spec.name) == "rank_sum") continue;
    const Table zero = MustTabulate(idle.Build(), spec.name);
    CHECK(zero.state == CoverageState::kComplete);
    CHECK((!zero.rows.empty() || zero.notes.at(0) == spec.zero));
    const Table missing = MustTabulate(off.Build(), spec.name);
    CHECK(missing.rows.empty());
    CHECK_HAS(missing, "No data.");
  }
}

TEST_CASE("shuffling records or chunking them differently changes no table") {
  std::mt19937 random(GENERATE(range(1U, 9U)));
  Synthetic t = RandomWorkload(random);
  const Trace ordered = t.Build();
  std::shuffle(t.entries.begin(), t.entries.end(), random);
  const Trace shuffled = t.Build(1 + random() % 50);
  for (const impl::ReportSpec& spec : impl::Reports()) {
    const std::string report = spec.name + std::string(":rows=-1");
    CHECK(Render(MustTabulate(shuffled, report), {Format::kJson}) ==
          Render(MustTabulate(ordered, report), {Format::kJson}));
  }
  // However the bytes are divided, they add up.
  std::int64_t bytes = 0;
  for (const Synthetic::Entry& entry : t.entries)
    bytes += entry.kind == impl::Kind::kUm && entry.shape.type == impl::kUmToDevice ? 4096 : 0;
  for (const char* report : {"um_alloc_sum", "um_kern_sum", "um_range_sum"}) {
    const std::vector<std::string> cells = ColumnOf(MustTabulate(shuffled, report), "HtoD (B)");
    CHECK(std::accumulate(cells.begin(), cells.end(), std::int64_t{0},
                          [](std::int64_t sum, const std::string& cell) {
                            return sum + std::stoll(cell);
                          }) == bytes);
  }
}

}  // namespace
}  // namespace gpuprof::testing
