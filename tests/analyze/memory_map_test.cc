#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

using impl::kUmToDevice;
using impl::kUmToHost;

constexpr std::uint64_t kBase = 0x7F0000000000;

TEST_CASE("a Unified Memory event goes only to kernels on its own device") {
  Synthetic t;
  t.Range("first", 0, 100);
  t.Kernel("on_0", 10, 1000, 2000);
  t.Range("second", 200, 300);
  t.Kernel("on_1", 210, 1000, 2000).shape.device = 1;
  t.Um(kUmToDevice, 0x10000, 4096, 1500, 1510).shape.device = 1;
  const Trace trace = t.Build();
  GPUPROF_CHECK(trace, Migrations().In("first").Bytes() == 0);
  GPUPROF_CHECK(trace, Migrations().In("second").Bytes() == 4096);
  CHECK(ColumnOf(MustTabulate(trace, "um_kern_sum"), "Kernel") == std::vector<std::string>{"on_1"});
}

TEST_CASE("an event among many kernels may belong to any of them") {
  const int others = GENERATE(16, 127, 128, 500);
  CAPTURE(others);
  Synthetic t;
  t.Range("other", 0, 20000);
  for (int i = 0; i < others; ++i) t.Kernel("other", 20 * i + 10, 50000, 60000);
  t.Range("step", 30000, 31000);
  t.Kernel("faulting", 30010, 50000, 90000);
  t.Um(kUmToDevice, kBase, 4096, 55000, 55010);
  const Trace trace = t.Build();
  CHECK(Outcome(trace, Migrations().In("step").Bytes() == 0) == "inconclusive");
  CHECK(Outcome(trace, Migrations().Each("step").Bytes() == 0) == "inconclusive");
  CHECK(Outcome(trace, Migrations().In("other").Bytes() == 4096) == "inconclusive");
  CHECK(Outcome(trace, Migrations().Each("other").Bytes() == 4096) == "inconclusive");
  GPUPROF_CHECK(trace, Migrations().Bytes() == 4096);
  CHECK(At(MustTabulate(trace, "um_kern_sum"), "(several kernels)", "HtoD (B)") == "4096");
  CHECK(At(MustTabulate(trace, "um_range_sum"), "(range unknown)", "HtoD (B)") == "4096");
  CHECK(MustTabulate(trace, "um_event_sum", Filter().Kernel("faulting")).state ==
        CoverageState::kPartial);
}

// 2 MiB as 4,096 arrays, of which the last has a label of its own, goes back and forth.
Trace SmallArrays(int moves) {
  Synthetic t;
  for (std::uint64_t i = 0; i < 4096; ++i)
    t.Label(i == 4095 ? "last" : "small", kBase + 512 * i, 512, 10);
  for (int i = 1; i <= moves; ++i)
    t.Um(i % 2 == 1 ? kUmToDevice : kUmToHost, kBase, 2 << 20, i * kMs, i * kMs + 10);
  return t.Build();
}

TEST_CASE("a migration is divided among thousands of small arrays, or else is in doubt") {
  GPUPROF_CHECK(SmallArrays(2), Migrations().Of("last").Bytes() == 1024);

  const Trace many = SmallArrays(300);
  CHECK(Outcome(many, Migrations().Of("last").Bytes() < 300 * 512) == "inconclusive");
  GPUPROF_CHECK(many, Migrations().Bytes() == 600_MiB);
}

TEST_CASE("a label that has ended stays ended") {
  Synthetic t;
  t.Label("old", kBase, 4096, 1 * kMs);
  t.Um(kUmToDevice, kBase, 4096, 2 * kMs, 2 * kMs + 10);
  SECTION("by an empty label") { t.Label("", kBase, 4096, 3 * kMs); }
  SECTION("by the release of memory from before Start") { t.Free(kBase, 3 * kMs).row.value = 4096; }
  SECTION("by a new allocation, though a later window repeats it") {
    t.Allocate(kBase, 4096, 3 * kMs);
    t.Label("old", kBase, 4096, 1 * kMs);
  }
  t.Um(kUmToHost, kBase, 4096, 4 * kMs, 4 * kMs + 10);
  t.Label("new", kBase, 4096, 5 * kMs);
  t.Um(kUmToDevice, kBase, 4096, 6 * kMs, 6 * kMs + 10);
  const Trace trace = t.Build();
  GPUPROF_CHECK(trace, Migrations().Of("old").Bytes() == 4096);
  GPUPROF_CHECK(trace, Migrations().Of("new").Bytes() == 8192);
}

TEST_CASE("an event whose kernel may be missing is not surely in the range of its time") {
  Synthetic t;
  t.Range("host", 0, 1000);
  t.Um(kUmToDevice, kBase, 4096, 100, 110);
  GPUPROF_CHECK(t.Build(), Migrations().In("host").Bytes() >= 4096);
  t.window.Add({impl::Bit(Source::kKernels), CoverageState::kPartial, "Some were lost."});
  CHECK(Outcome(t.Build(), Migrations().In("host").Bytes() >= 4096) == "inconclusive");
}

TEST_CASE("with labels lost, a label's events have no upper bound") {
  Synthetic t;
  t.Label("kept", kBase, 4096, 10);
  t.Um(kUmToDevice, kBase + 8192, 4096, 100, 110);
  t.window.Add({impl::Bit(Source::kAttribution), CoverageState::kPartial,
                "Memory labels were left out because there were more than 65,536."});
  CHECK(Outcome(t.Build(), Migrations().Of("kept").Bytes() == 0) == "inconclusive");
  CHECK(Outcome(t.Build(), Migrations().Of("lost").Bytes() == 0) == "inconclusive");
}

TEST_CASE("the pages that the driver drags along with a flag are no ping-pong of their own") {
  // The program sets a 4-byte managed flag on the host and clears it in a kernel, 200 times.
  const Trace trace = MustLoad(GPUPROF_TEST_DATA "/memory/um_flag.gpuprof");
  const Table ping_pong = MustTabulate(trace, "um_ping_pong");
  REQUIRE(ping_pong.rows.size() == 1);
  CHECK_HAS(ColumnOf(ping_pong, "Allocation")[0], "cudaMallocManaged");
  CHECK(At(MustTabulate(trace, "um_alloc_sum"), "(memory from before Start)", "HtoD (B)") == "0");
}

TEST_CASE("a neighbour that is only dragged along has no round trips") {
  Synthetic t;
  t.Allocate(kBase, 4096, 10);
  t.Label("hot", kBase, 4096, 20);
  t.Allocate(kBase + 4096, 4096, 30);
  t.Label("cold", kBase + 4096, 4096, 40);
  for (int i = 1; i <= 8; ++i) {
    const std::uint32_t way = i % 2 == 1 ? kUmToDevice : kUmToHost;
    t.Um(way, kBase, 4096, i * kMs, i * kMs + 10);
    t.Um(way, kBase + 4096, 4096, i * kMs + 10, i * kMs + 20, impl::kByDriver);
  }
  const Table table = MustTabulate(t.Build(), "um_ping_pong");
  CHECK(ColumnOf(table, "Allocation") == std::vector<std::string>{"hot"});
  CHECK(At(table, "hot", "Round Trips") == "4");
}

TEST_CASE("pages that the program uses beside an allocation are not its padding") {
  Synthetic t;
  t.Allocate(kBase, 4, 10);
  t.Label("flag", kBase, 4, 20);
  t.Um(kUmToDevice, kBase + 65536, 4096, 100, 110);
  t.Um(kUmToDevice, kBase + 69632, 4096, 110, 120, impl::kByDriver);
  GPUPROF_CHECK(t.Build(), Migrations().Of("flag").Bytes() == 0);
}

}  // namespace
}  // namespace gpuprof::testing
