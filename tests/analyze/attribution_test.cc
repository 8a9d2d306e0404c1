#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

using impl::kUmToDevice;
using impl::kUmToHost;

TEST_CASE("work belongs to the range in which its call's midpoint falls, whenever it runs") {
  Synthetic t;
  t.Range("a", 100, 200);
  t.Range("b", 200, 300);
  t.Kernel("late", 150, 5000, 6000);
  t.Kernel("straddles into a", 97, 400, 410);
  t.Kernel("straddles into b", 197, 500, 510);
  GPUPROF_CHECK(t.Build(), Kernels("late").In("a").Count() == 1 && Kernels().In("a").Count() == 2 &&
                               Kernels("*into b").In("b").Count() == 1);
}

TEST_CASE("ranges that overlap without nesting each own their own time") {
  Synthetic t;
  t.Range("a", 100, 400);
  t.Range("b", 200, 600);
  t.Range("c", 300, 350);
  for (const std::int64_t at : {150, 250, 310, 500, 700}) t.Kernel("k", at, at + 20, at + 30);
  GPUPROF_CHECK(t.Build(), Kernels().In("a").Count() == 3 && Kernels().In("b").Count() == 3 &&
                               Kernels().In("a").In("b").Count() == 2 &&
                               Kernels().In("c").Count() == 1);
}

TEST_CASE("a token adds its ranges to the thread's own") {
  Synthetic t;
  t.Range("epoch", 0, 300);
  const std::uint64_t step = t.Range("step", 100, 200).row.id;
  t.Range("pool", 50, 1000, 2);
  t.Range("task", 400, 500, 2).row.address = step;
  t.Kernel("k", 450, 470, 480, 2);
  t.Kernel("k", 600, 620, 630, 2);
  GPUPROF_CHECK(t.Build(), Kernels().In("epoch").Count() == 1 &&
                               Kernels().In("step").Count() == 1 &&
                               Kernels().In("pool").Count() == 2);
}

TEST_CASE("bad timestamps are counted, kept out of time statistics, and reported") {
  Synthetic t;
  t.Kernel("k", 100, 200, 300);
  impl::Row& zero = t.Kernel("k", 400, 0, 0).row;
  zero.start = zero.end = 0;
  t.Kernel("k", 500, 900, 600);
  t.Kernel("k", 5000, 3000, 3300);
  const Trace trace = t.Build();
  const Table table = MustTabulate(trace, "cuda_gpu_kern_sum");
  CHECK(At(table, "k", "Instances") == "4");
  CHECK(At(table, "k", "Total Time (ns)") == "400");
  CHECK_HAS(table, "no usable time");
  CHECK_HAS(Summary(trace), "stamped before its launch");
  CHECK(At(MustTabulate(trace, "cuda_kern_exec_sum"), "k", "QCount") == "1");
  GPUPROF_CHECK(trace, Kernels().Count() == 4 && Kernels().TotalTime() >= 400ns);
  CHECK(Outcome(trace, Kernels().TotalTime() <= 1s) == "inconclusive");
}

TEST_CASE("a prefetch that nothing waited for makes migrations partial") {
  Synthetic t;
  t.Call("cudaMemPrefetchAsync_v12020", 100);
  CHECK(Outcome(t.Build(), Migrations().Count() == 0) == "inconclusive");
  t.Call("cudaDeviceSynchronize_v3020", 200);
  GPUPROF_CHECK(t.Build(), Migrations().Count() == 0);
}

TEST_CASE("copy calls without any record are loss, and failed calls are not") {
  Synthetic t;
  t.Call("cudaLaunchKernel_v7000", 100).shape.result = 9;
  t.Call("cudaMemcpy_v3020", 200);
  GPUPROF_CHECK(t.Build(), Kernels().Count() == 0);
  CHECK(Outcome(t.Build(), Copies().Count() == 0) == "inconclusive");
}

TEST_CASE(
    "a reused address is kept apart by lifetime, and memory from before Start has its own row") {
  Synthetic t;
  t.Allocate(0x10000, 8192, 1 * kMs);
  t.Um(kUmToDevice, 0x10000, 4096, 2 * kMs, 2 * kMs + 10);
  t.Label("first", 0x10000, 8192, 3 * kMs);  // after its use
  t.Free(0x10000, 4 * kMs);
  t.Allocate(0x10000, 8192, 5 * kMs);
  t.Um(kUmToDevice, 0x10000, 8192, 6 * kMs, 6 * kMs + 10);
  t.Um(kUmToHost, 0x90000, 12288, 7 * kMs, 7 * kMs + 10);
  const Table table = MustTabulate(t.Build(), "um_alloc_sum");
  CHECK(At(table, "first", "HtoD (B)") == "4096");
  CHECK(At(table, "cudaMallocManaged at 0x10000", "HtoD (B)") == "8192");
  CHECK(At(table, "(memory from before Start)", "DtoH (B)") == "12288");
}

TEST_CASE(
    "a migration is divided among the labels that it crosses, and a shared page's fault is "
    "ambiguous") {
  Synthetic t;
  t.Allocate(0x10000, 16384, 100);
  t.Label("left", 0x10000, 6000, 200);
  t.Label("right", 0x10000 + 6000, 10384, 200);
  t.Um(kUmToDevice, 0x10000, 16384, 1000, 1100);
  t.Um(impl::kUmCpuFault, 0x11000, 0x400000, 2000, 2000);
  const Trace trace = t.Build();
  GPUPROF_CHECK(trace, Migrations().Of("left").Bytes() == 6000 &&
                           Migrations().Of("right").Bytes() == 10384 &&
                           Migrations().Bytes() == 16384 && Allocations().Of("right").Count() == 1);
  CHECK(Outcome(trace, CpuPageFaults().Of("right").Count() == 0) == "inconclusive");
  CHECK_HAS(MustTabulate(trace, "um_alloc_sum"), "Ambiguous: 1 event");
}

TEST_CASE(
    "Unified Memory events go with their kernel, or else by time, and say when that is ambiguous") {
  Synthetic t;
  t.Range("a", 0, 100);
  t.Range("b", 100, 200);
  t.Range("host", 1000, 9000);
  t.Kernel("ka", 50, 2000, 4000);
  t.Kernel("kb", 150, 3000, 5000);
  t.Um(kUmToDevice, 0, 1, 2500, 2510);
  t.Um(kUmToDevice, 0, 2, 3500, 3510);
  t.Um(kUmToHost, 0, 4, 2600, 2610);
  const Trace trace = t.Build();
  GPUPROF_CHECK(trace, Migrations().In("a").Bytes() >= 1 && Migrations().In("a").Bytes() <= 3 &&
                           Migrations().In("host").Bytes() == 4);
  CHECK(Outcome(trace, Migrations().In("a").Bytes() == 1) == "inconclusive");
  CHECK(At(MustTabulate(trace, "um_kern_sum"), "ka", "HtoD (B)") == "1");
  CHECK(At(MustTabulate(trace, "um_kern_sum"), "(several kernels)", "HtoD (B)") == "2");
  CHECK(At(MustTabulate(trace, "um_range_sum"), "host", "DtoH (B)") == "4");
  CHECK(At(MustTabulate(trace, "um_range_sum"), "(range unknown)", "HtoD (B)") == "2");
}

TEST_CASE("Visit gives plain records, and no zero for what is missing") {
  Synthetic t;
  t.Range("step", 0, 100);
  t.Kernel("_Z1kv", 10, 50, 40);
  t.Um(impl::kUmCpuFault, 0x1000, 0x400123, 60, 60);
  struct : RecordVisitor {
    void OnKernel(const KernelRecord& record) override { kernel = record; }
    void OnUnifiedMemory(const UnifiedMemoryRecord& record) override { fault = record; }
    KernelRecord kernel;
    UnifiedMemoryRecord fault;
  } seen;
  const Trace trace = t.Build();
  REQUIRE_OK(Visit(trace, seen));
  CHECK(Text(seen.kernel.name) + Text(seen.kernel.range) == "k()step");
  CHECK_FALSE(seen.kernel.duration_ns);
  CHECK(seen.fault.instruction == 0x400123);
  CHECK_FALSE(seen.fault.bytes);
  CHECK_FALSE(Visit(Trace(), seen).ok());
}

}  // namespace
}  // namespace gpuprof::testing
