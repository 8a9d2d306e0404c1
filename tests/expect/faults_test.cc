// The checks for warm-up, leaks, failed calls and findings, and those that follow threads.

#include <cstdint>

#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("Skip leaves out the warm-up, and Unfreed what was freed") {
  Synthetic t;
  for (const std::int64_t start : {0, 1000, 2000}) t.Range("step", start, start + 900);
  t.Allocate(0x1000, 64, 100);
  t.Allocate(0x2000, 128, 200);
  t.Free(0x2000, 2500);
  GPUPROF_CHECK(t.Build(), Allocations().Each("step").Skip(1).Count() == 0);
  GPUPROF_CHECK(t.Build(), Allocations().In("step").Unfreed().Bytes() == 64);
  CHECK_HAS(Check(t.Build(), Allocations().Each("step").Skip(3).Count() == 0), "ERROR");
  CHECK(Outcome(t.Build(), Allocations().Skip(1).Count() == 0) == "error");
  CHECK(Outcome(t.Build(), Kernels().Unfreed().Count() == 0) == "error");

  SECTION("an allocation in the second step") {
    t.Allocate(0x3000, 32, 1100);
    CHECK(Outcome(t.Build(), Allocations().Each("step").Skip(1).Count() == 0) == "failed");
    GPUPROF_CHECK(t.Build(), Allocations().In("step").Skip(2).Count() == 0);
  }
  SECTION("a free that may be missing is no leak") {
    t.window.gaps.push_back({impl::Bit(Source::kAllocations), CoverageState::kPartial, "Lost."});
    CHECK(Outcome(t.Build(), Allocations().Unfreed().Count() == 0) == "inconclusive");
  }
  SECTION("what goes with its context is left out, and the verdict says so") {
    t.Call("cudaDeviceReset_v3020", 5000);
    const Verdict verdict = Check(t.Build(), Allocations().Unfreed().Count() == 0);
    CHECK(verdict.passed());
    CHECK_HAS(verdict, "leaves out 1 allocation that no call freed");
  }
}

TEST_CASE("a failed call counts once, and an answer not at all") {
  Synthetic t;
  t.window.muted_calls = {"cudaGetLastError", "cudaPeekAtLastError"};
  t.Call("cudaStreamQuery_v3020", 100).shape.result = 600;
  t.Call("cudaFuncGetAttributes_v3020", 200).shape.result = 98;
  t.Call("cudaMemcpy_v3020", 300);
  const Verdict clean = Check(t.Build(), ApiCalls().Failed().Count() == 0);
  CHECK(clean.passed());
  CHECK_HAS(clean, "leaves out the errors of \"cudaFuncGetAttributes\",");

  Synthetic::Entry& outer = t.Call("cudaMalloc_v3020", 400);
  outer.shape.result = 2;
  Synthetic::Entry inner = outer;
  inner.name = "cuMemAlloc_v2";
  ++inner.row.start;
  t.entries.push_back(inner);
  GPUPROF_CHECK(t.Build(),
                ApiCalls().Failed().Count() == 1 && ApiCalls("cudaMemcpy").Failed().Count() == 0);
  CHECK_HAS(Check(t.Build(), ApiCalls().Failed().Count() == 0), "cudaErrorMemoryAllocation");

  t.window.muted_calls.emplace_back("cudaSetDevice");
  CHECK(Outcome(t.Build(), ApiCalls().Failed().Count() == 1) == "inconclusive");
  CHECK(Outcome(t.Build(), Syncs().Failed().Count() == 0) == "error");
}

TEST_CASE("a failed verdict names the line that launched, and not the kernel's own") {
  Synthetic t;
  t.Call("cudaLaunchKernel_v7000", 100).shape.result = 9;
  // The frames that nvcc makes for a template kernel, innermost first.
  t.process.symbols = {
      {0x100, "__device_stub__Z5sweepILb0EEvPf(float*)", "solver.stub.c", 7},
      {0x200, "void __wrapper__device_stub_sweep<false>(float*&)", "solver.stub.c", 9},
      {0x300, "void sweep<false>(float*)", "solver.cu", 30},
      {0x400, "Smooth()", "solver.cu", 99}};
  const impl::Row call = t.entries.back().row;
  std::uint64_t depth = 0;
  for (const impl::SymbolInfo& frame : t.process.symbols) {
    t.entries.push_back({impl::Kind::kCallSite,
                         {},
                         {call.start, call.start, call.id, frame.address + 1, depth++},
                         ""});
  }
  CHECK_HAS(Check(t.Build(), ApiCalls().Failed().Count() == 0),
            "\n  at Smooth() (solver.cu:99): cudaLaunchKernel\n");
}

TEST_CASE("findings are counted, and their absence needs their sources") {
  Synthetic t;
  t.Range("calm", 0, 900);
  t.Kernel("alone", 10, 100, 200);
  GPUPROF_CHECK(t.Build(), Findings().Count() == 0);
  t.Range("loop", 1000, 100 * kMs);
  for (std::int64_t turn = 1; turn < 90; ++turn) {
    t.Kernel("tiny", turn * kMs, turn * kMs + 100, turn * kMs + 5000);
    t.Call("cudaDeviceSynchronize_v3020", turn * kMs + 50).row.end += 6000;
    t.entries.back().row.end += kMs / 2;
  }
  const Verdict found = Check(t.Build(), Findings().Count() == 0);
  CHECK(found.failed());
  CHECK_HAS(found, "sync_in_loop");
  GPUPROF_CHECK(t.Build(), Findings("sync_*").Count() == 1 && Findings("um_*").Count() == 0 &&
                               Findings().In("calm").Count() == 0);
  CHECK_HAS(Check(t.Build(), Findings("sync_in_lop").Count() == 0),
            "Did you mean \"sync_in_loop\"?");
  CHECK(Outcome(t.Build(), Findings().Each("loop").Count() == 0) == "error");

  t.window.sources &= ~impl::kUmSources;
  CHECK(Outcome(t.Build(), Findings("um_*").Count() == 0) == "inconclusive");
  CHECK_HAS(Check(t.Build(), Findings().In("calm").Count() == 0), "to rule out um_");
  CHECK(Outcome(t.Build(), Findings().Count() == 0) == "failed");
  GPUPROF_CHECK(t.Build(), Findings("launch_bound").In("calm").Count() == 0);
}

TEST_CASE("EachDuring and OnThread decide what threads without a token launched") {
  Synthetic t;
  t.process.threads = {{1, "main"}, {2, "loader"}};
  for (const std::int64_t start : {0, 1000}) {
    t.Range("step", start, start + 900);
    t.Kernel("own", start + 10, start + 5000, start + 5100);
    t.Kernel("helper", start + 30, start + 5100, start + 5200, 2);
  }
  t.Call("cudaStreamSynchronize_v3020", 1100, 2);
  t.Kernel("between", 950, 9000, 9100, 2);
  const Trace trace = t.Build();
  CHECK(Outcome(trace, Kernels().Each("step").Count() == 2) == "inconclusive");
  GPUPROF_CHECK(trace, Kernels().EachDuring("step").Count() == 2 &&
                           Syncs().EachDuring("step").Skip(1).Count() == 1);
  CHECK(Outcome(trace, Syncs().EachDuring("step").Count() == 1) == "failed");
  GPUPROF_CHECK(trace, Syncs().In("step").OnThread("main").Count() == 0 &&
                           Kernels().OnThread(2).Count() == 3 &&
                           Kernels().EachDuring("step").OnThread("load*").Count() == 1);
  CHECK(Outcome(trace, Kernels().OnThread("laoder").Count() == 0) == "error");
}

}  // namespace
}  // namespace gpuprof::testing
