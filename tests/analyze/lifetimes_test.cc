#include "lib/format/trace_builder.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

constexpr std::uint32_t kDeviceMemory = 3, kArray = 4;
constexpr std::uint64_t kMiB = 1 << 20;

// A program that makes one call after another.
class Program {
 public:
  Synthetic::Entry& Call(const std::string& name) { return t.Call(name, now_ += 100); }
  // A record of the last call.
  Synthetic::Entry& Record(std::uint32_t type, std::uint64_t address, std::uint64_t bytes,
                           std::uint32_t memory = kDeviceMemory) {
    Synthetic::Entry entry{impl::Kind::kAllocation, {}, t.entries.back().row, ""};
    entry.shape.type = type;
    entry.shape.target_memory = memory;
    entry.row = {entry.row.start + 1, entry.row.start + 1, entry.row.id, address, bytes};
    return t.entries.emplace_back(entry);
  }
  Synthetic::Entry& Malloc(std::uint64_t address, std::uint64_t bytes) {
    Call("cudaMalloc_v3020");
    return Record(impl::kAllocate, address, bytes);
  }
  void Map(std::uint64_t address) {
    Call("cuMemMap");
    Call("cuMemSetAccess");
    Record(impl::kAllocate, address, 2 * kMiB);
  }
  void Unmap(std::uint64_t address) {
    Call("cuMemUnmap");
    Record(impl::kRelease, address, 2 * kMiB);
  }
  [[nodiscard]] std::size_t Leaks() const {
    return MustTabulate(t.Build(), "mem_unfreed").rows.size();
  }
  [[nodiscard]] std::string State() const { return StateOf(t.Build(), Source::kAllocations); }

  Synthetic t;

 private:
  std::int64_t now_ = 0;
};

constexpr std::uint64_t kA = 0x10000000, kB = 0x20000000;

Trace RealMemoryTrace(const std::string& name) {
  return MustLoad(GPUPROF_TEST_DATA "/memory/" + name + ".gpuprof");
}

TEST_CASE("memory counts once, though it is reported to each context") {
  // Beside an idle context: 64 MiB of device, 1 MiB of pinned and 2 MiB of managed memory, in turn.
  const Trace trace = RealMemoryTrace("two_contexts");
  GPUPROF_CHECK(trace, Allocations().Count() == 3 && Allocations().Bytes() == 67_MiB &&
                           Allocations().PeakMemory() == 64_MiB);
  CHECK(MustTabulate(trace, "mem_unfreed").rows.empty());
}

TEST_CASE("a new context is told of memory that exists already") {
  Program p;
  p.Malloc(kA, kMiB);
  p.Call("cuCtxCreate_v4");
  p.Record(impl::kAllocate, kA, kMiB);
  p.Record(impl::kAllocate, kB, 8 * kMiB);  // from before Start
  GPUPROF_CHECK(p.t.Build(), Allocations().Count() == 1 && Allocations().PeakMemory() == 1_MiB);
}

TEST_CASE("a reset releases what the device held") {
  // 100, 101 and 102 MiB, each followed by cudaDeviceReset.
  const Trace trace = RealMemoryTrace("reset");
  GPUPROF_CHECK(trace, Allocations().Count() == 3 && Allocations().PeakMemory() == 102_MiB);
  CHECK(MustTabulate(trace, "mem_unfreed").rows.empty());
  CHECK(StateOf(trace, Source::kAllocations) == "complete");
}

TEST_CASE("a reset leaves a pool's memory, and a reset that failed leaves all") {
  Program p;
  p.Call("cudaMallocAsync_v11020");
  p.Record(impl::kAllocate, kA, kMiB);
  p.Malloc(kB, kMiB);
  p.Call("cudaDeviceReset_v3020").shape.result = 1;
  CHECK(p.Leaks() == 2);
  p.Call("cudaDeviceReset_v3020");
  CHECK(p.Leaks() == 1);
}

TEST_CASE("a context takes its own memory with it, where the trace tells which that is") {
  Program p;
  p.Malloc(kA, 1 * kMiB).shape.context = 1;
  p.Call("cuCtxCreate_v4");
  bool known = true;
  std::uint32_t named = 0;
  SECTION("it was current since it was created") {}
  SECTION("another may have been current") {
    p.Call("cuCtxSetCurrent");
    known = false;
  }
  SECTION("the trace names it") {
    p.Call("cuCtxSetCurrent");
    named = 2;
  }
  p.Malloc(kB, 8 * kMiB).shape.context = 2;
  p.Call("cuCtxDestroy_v2").shape.context = named;
  p.Malloc(kB + 64 * kMiB, 4 * kMiB).shape.context = 1;
  const Trace trace = p.t.Build();
  CHECK(Outcome(trace, Allocations().PeakMemory() == 9_MiB) == (known ? "passed" : "inconclusive"));
  CHECK(p.State() == (known ? "complete" : "partial"));
  GPUPROF_CHECK(trace, Allocations().Count() == 3 && Allocations().PeakMemory() >= 9_MiB &&
                           Allocations().PeakMemory() <= 13_MiB);
}

TEST_CASE("with two devices, a reset may be of either") {
  Program p;
  p.t.process.devices.push_back({1, "H100"});
  p.Malloc(kA, kMiB);
  p.Malloc(kB, kMiB).shape.device = 1;
  p.Call("cudaDeviceReset_v3020");
  p.Malloc(kB + 64 * kMiB, kMiB);
  CHECK(Outcome(p.t.Build(), Allocations().PeakMemory() == 2_MiB) == "inconclusive");
  CHECK(Outcome(p.t.Build(), Allocations().PeakMemory() == 3_MiB) == "inconclusive");
}

TEST_CASE("memory that no record releases may have been freed between two windows") {
  Program p;
  p.Malloc(kA, 1 * kMiB);  // at 100 ns
  p.Malloc(kB, 2 * kMiB);  // at 200 ns
  // The same process records from 0 to 150 ns, and again from 170 ns.
  const auto in_two_windows = [&] {
    impl::TraceBuilder builder;
    for (Synthetic::Entry entry : p.t.entries) {
      entry.shape.name = builder.chunks().Name(entry.name);
      builder.chunks().Add(entry.kind, entry.shape, entry.row);
    }
    impl::WindowInfo first = p.t.window;
    first.end_ns = Synthetic::kOrigin + 150;
    impl::WindowInfo second = p.t.window;
    second.id = first.id + 1;
    second.begin_ns = Synthetic::kOrigin + 170;
    std::vector<impl::Segment> segments = builder.Finish(p.t.process, first);
    for (impl::Segment& segment : builder.Finish(p.t.process, second))
      segments.push_back(std::move(segment));
    return impl::Storage::MakeTrace(std::move(segments));
  };
  const Trace trace = in_two_windows();
  CHECK(Outcome(trace, Allocations().PeakMemory() == 3_MiB) == "inconclusive");
  GPUPROF_CHECK(trace, Allocations().PeakMemory() <= 3_MiB);
  CHECK_HAS(MustTabulate(trace, "mem_unfreed"), "may have been freed");
  CHECK(StateOf(trace, Source::kAllocations) == "complete");

  p.Call("cudaFree_v3020");
  p.Record(impl::kRelease, kA, 1 * kMiB);
  GPUPROF_CHECK(in_two_windows(), Allocations().PeakMemory() == 3_MiB);
}

TEST_CASE("variables are neither allocations nor leaks") {
  // One cudaMalloc of 16 MiB, which is freed, beside __managed__ and __device__ variables.
  const Trace trace = RealMemoryTrace("um_static");
  GPUPROF_CHECK(trace, Allocations().Count() == 1 && Allocations().PeakMemory() == 16_MiB);
  CHECK(MustTabulate(trace, "mem_unfreed").rows.empty());
  CHECK(At(MustTabulate(trace, "mem_peak"), "Managed Static", "Peak (B)") == "4194308");
}

TEST_CASE("the driver's reserve bounds a graph's memory, and is no leak") {
  // Three times, a graph allocates and frees 256 MiB, and the reserve is trimmed.
  const Trace trace = RealMemoryTrace("mem_trim");
  GPUPROF_CHECK(trace, Allocations().PeakMemory() <= 256_MiB);
  CHECK(Outcome(trace, Allocations().PeakMemory() <= 255_MiB) == "inconclusive");
  CHECK(Outcome(trace, Allocations().Count() >= 4) == "inconclusive");
  CHECK_HAS(CoverageOf(trace).Of(Source::kAllocations), "graph's memory nodes");

  Program p;
  p.Call("cudaGraphLaunch_v10000");
  p.Record(impl::kAllocate, 0, 32 * kMiB);
  CHECK(p.Leaks() == 0);
}

TEST_CASE("a graph's memory nodes leave no upper bound on the ranges that launch it") {
  Program p;
  p.Call("cudaStreamBeginCapture_v10000");
  p.Call("cudaMallocAsync_v11020");
  p.Call("cudaStreamEndCapture_v10000");
  p.Call("cudaGraphLaunch_v10000");
  p.t.Range("replay", 390, 420);
  p.t.Range("other", 500, 600);
  const Trace trace = p.t.Build();
  CHECK(Outcome(trace, Allocations().Each("replay").Count() == 0) == "inconclusive");
  CHECK(Outcome(trace, Allocations().PeakMemory() == 0) == "inconclusive");
  GPUPROF_CHECK(trace, Allocations().In("other").Count() == 0);
}

TEST_CASE("a handle that is mapped once is one allocation, however its access changes") {
  Program p;
  p.Call("cuMemCreate");
  p.Map(kA);
  p.Call("cuMemSetAccess");
  p.Record(impl::kRelease, kA, 2 * kMiB);
  p.Record(impl::kAllocate, kA, 2 * kMiB);
  p.Unmap(kA);
  p.Call("cuMemRelease");
  GPUPROF_CHECK(p.t.Build(), Allocations().Count() == 1 && Allocations().PeakMemory() == 2_MiB);
  CHECK(p.Leaks() == 0);
  CHECK(p.State() == "complete");
}

TEST_CASE("handles that are not mapped exactly once are a stated gap") {
  Program p;
  p.Call("cuMemCreate");
  ByteCount truth = 2_MiB;
  ByteCount by_records = 0;
  SECTION("never mapped") {}
  SECTION("released unmapped") { p.Call("cuMemRelease"); }
  SECTION("mapped twice") {
    p.Map(kA);
    p.Map(kB);
    by_records = 4_MiB;
  }
  SECTION("kept after it is unmapped") {
    p.Map(kA);
    p.Unmap(kA);
    p.Malloc(kB, 2 * kMiB);
    truth = 4_MiB;
    by_records = 2_MiB;
  }
  CHECK(Outcome(p.t.Build(), Allocations().PeakMemory() == by_records) == "inconclusive");
  CHECK(Outcome(p.t.Build(), Allocations().PeakMemory() == truth) == "inconclusive");
  CHECK(p.State() == "partial");
}

TEST_CASE("a library's probe of cuMemCreate unsettles only the checks that it falls under") {
  Program p;
  p.Call("cuMemCreate");
  p.Call("cuMemRelease");
  p.Call("cuMemCreate");
  p.Map(kA);
  p.t.Range("step", 290, 600);
  CHECK(p.State() == "complete");
  CHECK(Outcome(p.t.Build(), Allocations().Count() == 1) == "inconclusive");
  GPUPROF_CHECK(p.t.Build(), Allocations().In("step").Count() == 1);
}

TEST_CASE("a mipmapped array is one allocation of all its levels") {
  Program p;
  p.Call("cudaMallocMipmappedArray_v5000");
  p.Record(impl::kAllocate, 0x5000, 16 * kMiB, kArray);
  p.Record(impl::kAllocate, 0x5100, 4 * kMiB, kArray);
  GPUPROF_CHECK(p.t.Build(), Allocations().Count() == 1 && Allocations().PeakMemory() == 20_MiB);
}

TEST_CASE("a bound on allocations says that a framework's pool counts as allocated") {
  Program p;
  p.Malloc(kA, kMiB);
  CHECK_HAS(Check(p.t.Build(), Allocations().PeakMemory() <= 1_MiB), "framework's pool");
  CHECK_HAS(Check(p.t.Build(), Allocations().Count() == 0), "framework's pool");
}

}  // namespace
}  // namespace gpuprof::testing
