// Which records a window keeps.

#include "lib/format/frame_writer.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

// A window from 1,000 to 9,000 ns, whose chunks also hold records from either side of it.
Synthetic SharedWindow() {
  Synthetic t;
  t.window.begin_ns = Synthetic::kOrigin + 1000;
  t.window.end_ns = Synthetic::kOrigin + 9000;
  t.window.shared_begin = t.window.shared_end = true;
  return t;
}

TEST_CASE("a window keeps the work that was launched in it, whenever that ran") {
  Synthetic t = SharedWindow();
  t.Kernel("before", 500, 2000, 2100);
  t.Kernel("inside", 8000, 9500, 9600);
  t.Kernel("after", 9100, 9700, 9800);
  GPUPROF_CHECK(t.Build(), Kernels().Count() == 1 && Kernels("inside").Count() == 1);
}

TEST_CASE("without API calls, work at a shared edge is no bound in either direction") {
  Synthetic t = SharedWindow();
  t.window.sources &= ~impl::kCallSources;
  t.window.shared_begin = GENERATE(false, true);
  t.Kernel("k", 1500, 2000, 2100);
  t.LoseCall();
  if (!t.window.shared_begin) {
    GPUPROF_CHECK(t.Build(), Kernels().Count() == 1);
    t.Kernel("k", 8000, 9500, 9600);
    t.LoseCall();
  }
  CHECK(Outcome(t.Build(), Kernels().Count() >= 1) == "inconclusive");
  CHECK(Outcome(t.Build(), Kernels().Count() <= 1) == "inconclusive");
  CHECK_HAS(CoverageOf(t.Build()).Of(Source::kKernels), "told apart by when it ran");
}

TEST_CASE("work that precedes every call is an earlier Session's, unless calls were lost") {
  Synthetic t = SharedWindow();
  t.Kernel("first", 1100, 2000, 2100);
  t.LoseCall();
  t.Kernel("second", 3000, 3100, 3200);
  GPUPROF_CHECK(t.Build(), Kernels("first").Count() == 0);
  t.window.Add({impl::Bit(Source::kApiCalls), CoverageState::kPartial, "Calls were lost."});
  CHECK(Outcome(t.Build(), Kernels("first").Count() == 0) == "inconclusive");
  CHECK(Outcome(t.Build(), Kernels("first").Count() >= 1) == "inconclusive");
  CHECK_HAS(CoverageOf(t.Build()).Of(Source::kKernels), "launched before Start");
  GPUPROF_CHECK(t.Build(), Allocations().Count() == 0);
}

TEST_CASE("work that follows every call and runs after Stop may be missing if calls were lost") {
  Synthetic t = SharedWindow();
  t.Kernel("first", 3000, 3100, 3200);
  t.Kernel("last", 8000, 9500, 9600);
  t.LoseCall();
  GPUPROF_CHECK(t.Build(), Kernels().Count() == 1);
  t.window.Add({impl::Bit(Source::kApiCalls), CoverageState::kPartial, "Calls were lost."});
  GPUPROF_CHECK(t.Build(), Kernels().Count() >= 1);
  CHECK(Outcome(t.Build(), Kernels().Count() == 1) == "inconclusive");
}

TEST_CASE("calls from outside the window settle whose work it is, even if others were lost") {
  Synthetic t = SharedWindow();
  t.window.Add({impl::Bit(Source::kApiCalls), CoverageState::kPartial, "Calls were lost."});
  t.Kernel("earlier", 100, 2000, 2100);
  t.LoseCall();
  t.Call("cudaMalloc_v3020", 500);
  t.Kernel("own", 3000, 3100, 3200);
  t.Call("cudaMalloc_v3020", 9100);
  t.Kernel("later", 9200, 9500, 9600);
  t.LoseCall();
  GPUPROF_CHECK(t.Build(), Kernels().Count() == 1);
}

TEST_CASE("if every call was lost, During does not go by when the work ran") {
  Synthetic t;
  t.window.Add({impl::Bit(Source::kApiCalls), CoverageState::kPartial, "Calls were lost."});
  t.Range("step", 100, 200);
  t.Kernel("k", 150, 300, 400);
  t.LoseCall();
  CHECK(Outcome(t.Build(), Kernels().During("step").Count() == 0) == "inconclusive");
}

TEST_CASE("work whose id has wrapped is not taken for an earlier Session's") {
  Synthetic t = SharedWindow();
  t.Call("cudaMalloc_v3020", 2000).row.id = 0xFFFFFFF0;
  t.Kernel("k", 3000, 3100, 3200).row.id = 1;
  t.LoseCall();
  t.Call("cudaMalloc_v3020", 4000).row.id = 2;
  CHECK(Outcome(t.Build(), Kernels().Count() == 0) == "inconclusive");
}

TEST_CASE("a token's parent and child that both began before the window stay parent and child") {
  Synthetic t = SharedWindow();
  const std::uint64_t load = t.Range("load", 100, 3000).row.id;
  t.Range("task", 200, 5000, 2).row.address = load;
  t.Kernel("k", 4000, 4100, 4200, 2);
  GPUPROF_CHECK(t.Build(), Kernels().In("load").Count() == 1);
}

TEST_CASE("a range that spans the time between two windows is cut") {
  Synthetic t = SharedWindow();
  t.Range("step", 2000, 25000);
  t.Kernel("k", 3000, 3100, 3200);
  std::vector<impl::Segment> segments;
  impl::FrameWriter frames;
  impl::ChunkBuilder chunks([&](const impl::EncodedChunk& chunk) {
    segments.push_back(impl::Segment::InMemory(frames.Write({1, 1}, chunk)));
  });
  for (Synthetic::Entry entry : t.entries) {
    entry.shape.name = chunks.Name(entry.name);
    chunks.Add(entry.kind, entry.shape, entry.row);
  }
  chunks.Cut();
  t.window.closed = true;
  segments.push_back(impl::Segment::InMemory(frames.Write({1, 2}, t.window)));
  const bool gap = GENERATE(false, true);
  t.window.id = 3;
  t.window.begin_ns = Synthetic::kOrigin + (gap ? 20000 : 8000);
  t.window.end_ns = Synthetic::kOrigin + 30000;
  segments.push_back(impl::Segment::InMemory(frames.Write({1, 3}, t.window)));
  CHECK(Outcome(impl::Storage::MakeTrace(segments), Kernels().Each("step").Count() == 1) ==
        (gap ? "inconclusive" : "passed"));
}

TEST_CASE("an open range is not sure to last until the end if ranges were lost") {
  Synthetic t = SharedWindow();
  t.Range("step", 2000, 3000).shape.flags = impl::kRangeOpen;
  t.Kernel("k", 5000, 5100, 5200);
  GPUPROF_CHECK(t.Build(), Kernels().In("step").Count() >= 1);
  t.window.Add({impl::kRangeSources, CoverageState::kPartial, "Records did not fit."});
  CHECK(Outcome(t.Build(), Kernels().In("step").Count() >= 1) == "inconclusive");
  CHECK(Outcome(t.Build(), Ranges("step").TotalTime() >= 5us) == "inconclusive");
}

TEST_CASE("allocations outside the window are left out") {
  Synthetic t = SharedWindow();
  t.Allocate(0x10000, 100, 500);
  t.Allocate(0x20000, 200, 2000);
  t.Allocate(0x30000, 400, 9500);
  GPUPROF_CHECK(t.Build(), Allocations().Count() == 1 && Allocations().Bytes() == 200);
}

TEST_CASE("faults after Stop count for as long as the window's own work runs") {
  Synthetic t = SharedWindow();
  t.Kernel("k", 8000, 8500, 12000);
  t.Um(impl::kUmGpuFault, 0x1000, 1, 500, 510);
  t.Um(impl::kUmGpuFault, 0x1000, 2, 11000, 11010);
  t.Um(impl::kUmGpuFault, 0x1000, 4, 13000, 13010);
  const Table table = MustTabulate(t.Build(), "um_kern_sum");
  CHECK(ColumnOf(table, "GPU Faults") == std::vector<std::string>{"2"});
}

TEST_CASE("a wait that begins in a window counts, however far past its end it lasts") {
  Synthetic t = SharedWindow();
  t.Range("step", 7000, 50000, 2);
  t.Call("cudaDeviceSynchronize_v3020", 8000, 2).row.end = Synthetic::kOrigin + 40000;
  GPUPROF_CHECK(t.Build(), Syncs().Count() == 1 && Syncs().In("step").Count() == 1);
}

TEST_CASE("a flight recorder keeps the work that ran in its time, whenever it was launched") {
  Synthetic t = SharedWindow();
  t.Kernel("over", 100, 150, 200);
  t.Kernel("ancient", 200, 250, 3000);
  t.Range("step", 450, 600);
  t.Kernel("stall", 500, 550, 5000);
  t.Kernel("later", 9500, 9600, 9700);
  SECTION("in format 1.1, with its call and ranges if the chunks are whole from then") {
    t.window.retained_from_ns = Synthetic::kOrigin + 400;
    GPUPROF_CHECK(t.Build(), Kernels("stall").In("step").Count() == 1);
  }
  SECTION("in format 1.0") {
    t.window.Add({impl::kAllSources, CoverageState::kComplete,
                  "This flight recorder has let its older records go, as asked."});
  }
  GPUPROF_CHECK(t.Build(), Kernels().Count() == 2 && Kernels("ancient").Count() == 1 &&
                               Kernels("stall").Count() == 1);
}

TEST_CASE("two snapshots of one flight recorder are read together, in either order") {
  const std::string first = GPUPROF_TEST_DATA "/v1/snapshot_1.gpuprof";
  const std::string second = GPUPROF_TEST_DATA "/v1/snapshot_2.gpuprof";
  for (const auto& files : {std::vector{first, second}, {second, first}}) {
    GPUPROF_CHECK(*Load(files), Kernels().Count() == 8 && Kernels("first_incident").Count() == 5);
  }
}

TEST_CASE("a later view of a window replaces those that it covers, gaps and all") {
  Synthetic t;
  t.Kernel("k", 100, 200, 300);
  t.Kernel("k", 5000, 5200, 5300);
  impl::FrameWriter frames;
  std::vector<impl::Segment> segments;
  impl::ChunkBuilder chunks([&](const impl::EncodedChunk& chunk) {
    segments.push_back(impl::Segment::InMemory(frames.Write({1, 1}, chunk)));
  });
  for (const Synthetic::Entry& entry : t.entries) chunks.Add(entry.kind, entry.shape, entry.row);
  chunks.Cut();
  t.window.closed = true;
  impl::WindowInfo snapshot = t.window;
  snapshot.begin_ns += GENERATE(0, 50);
  snapshot.end_ns = Synthetic::kOrigin + 4000;
  snapshot.Add({impl::kGpuWork, CoverageState::kPartial, "Work was still running."});
  segments.push_back(impl::Segment::InMemory(frames.Write({1, 3}, t.window)));
  segments.push_back(impl::Segment::InMemory(frames.Write({1, 2}, snapshot)));
  GPUPROF_CHECK(impl::Storage::MakeTrace(segments), Kernels().Count() == 2);
}

}  // namespace
}  // namespace gpuprof::testing
