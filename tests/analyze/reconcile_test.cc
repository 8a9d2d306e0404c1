// Calls against their GPU records.

#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("a copy call without a record is loss when launches lack theirs too") {
  Synthetic t;
  t.Copy(1, 4096, 100, 150, 200);
  t.Call("cudaMemcpyAsync_v3020", 300);
  GPUPROF_CHECK(t.Build(), Copies().Count() == 1);
  t.Call("cudaLaunchKernel_v7000", 400);
  CHECK(Outcome(t.Build(), Copies().Count() == 1) == "inconclusive");
}

TEST_CASE("work that names a missing call makes the calls partial") {
  Synthetic t;
  t.Kernel("k", 100, 150, 200);
  GPUPROF_CHECK(t.Build(), Syncs().Count() == 0);
  t.LoseCall();
  CHECK(Outcome(t.Build(), Syncs().Count() == 0) == "inconclusive");
  CHECK_HAS(CoverageOf(t.Build()).Of(Source::kSyncs), "names a call that is not in the trace");
  GPUPROF_CHECK(t.Build(), Kernels().Count() == 1);
}

TEST_CASE("a call that says it had no work owes no record, and one that does not say so does") {
  const auto [name, source] =
      GENERATE(table<const char*, Source>({{"cudaGraphLaunch_v10000", Source::kKernels},
                                           {"cudaMemcpy_v3020", Source::kCopies},
                                           {"cudaMemsetAsync_v3020", Source::kMemsets}}));
  Synthetic t;
  t.Kernel("k", 10, 30, 40);
  t.Call(name, 100);
  CHECK(StateOf(t.Build(), source) == "partial");
  t.entries.back().shape.flags = impl::kNoWorkDue;
  CHECK(StateOf(t.Build(), source) == "complete");
}

TEST_CASE(
    "in a trace of release 1.0, an empty graph or copy is no loss if other work came through") {
  const auto [name, source] = GENERATE(table<const char*, Source>(
      {{"cudaGraphLaunch_v10000", Source::kKernels}, {"cudaMemcpy_v3020", Source::kCopies}}));
  Synthetic t;
  t.process.producer = "gpuprof 1.0.0";
  t.Call(name, 100);
  CHECK(StateOf(t.Build(), source) == "partial");
  t.Kernel("k", 200, 230, 240);
  CHECK(StateOf(t.Build(), source) == "complete");
  for (int i = 0; i < 10; ++i) t.Call("cudaLaunchKernel_v7000", 300 + 20 * i);
  CHECK(StateOf(t.Build(), source) == "partial");
  CHECK_HAS(CoverageOf(t.Build()).Of(Source::kKernels), "10 launches have no GPU record");
}

TEST_CASE("a graph launch without its records may have had work of any kind") {
  Synthetic t;
  t.Call("cudaGraphLaunch_v10000", 100);
  CHECK(Outcome(t.Build(), Copies().Count() == 0) == "inconclusive");
}

TEST_CASE("__cudaLaunchKernel is a launch") {
  Synthetic t;
  t.Call(GENERATE("__cudaLaunchKernel_v13000", "__cudaLaunchKernel_ptsz_v13000"), 100);
  CHECK(Outcome(t.Build(), Kernels().Count() == 0) == "inconclusive");
  GPUPROF_CHECK(t.Build(), ApiCalls("cudaLaunchKernel").Count() == 1);
}

TEST_CASE("a captured launch is no loss, however many threads add nodes at once") {
  Synthetic t;
  t.Call("cudaLaunchKernel_v7000", 5000, 500);
  for (std::uint32_t thread = 1; thread <= 500; ++thread) {
    const std::int64_t at = Synthetic::kOrigin + 4505 + thread;
    t.entries.push_back({impl::Kind::kCapture, {}, {at, at}, ""});
    t.entries.back().shape.thread = thread;
  }
  GPUPROF_CHECK(t.Build(), Kernels().Count() == 0);
  t.entries.pop_back();
  CHECK(Outcome(t.Build(), Kernels().Count() == 0) == "inconclusive");
}

TEST_CASE("work without times in a dead context may never have run") {
  Synthetic t;
  t.window.forced = true;
  impl::Row& row = t.Kernel("k", 100, 0, 0).row;
  row.start = row.end = 0;
  GPUPROF_CHECK(t.Build(), Kernels().Count() == 1);
  t.Call("cudaDeviceSynchronize_v3020", 200).shape.result = 710;
  CHECK(Outcome(t.Build(), Kernels().Count() == 1) == "inconclusive");
  CHECK_HAS(CoverageOf(t.Build()).Of(Source::kKernels), "CUDA error 710");
}

// Gives the call and the kernel that were added last this correlation id.
void SetId(Synthetic& t, std::uint32_t id) {
  t.entries.back().row.id = t.entries.end()[-2].row.id = id;
}

TEST_CASE("a correlation id that comes twice joins each record to its own call") {
  Synthetic t;
  t.Range("morning", 1000, 2000);
  t.Kernel("early", 1100, 1200, 1300);
  SetId(t, 5000);
  t.Range("evening", 900000, 901000);
  t.Kernel("late", 900100, GENERATE(900200, 900090), 900300);  // the second is stamped too early
  SetId(t, 5000);
  GPUPROF_CHECK(t.Build(), Kernels("early").In("morning").Count() == 1 &&
                               Kernels("late").In("evening").Count() == 1 &&
                               Kernels().In("morning").Count() == 1 && Kernels().Count() == 2);
  t.entries.pop_back();
  CHECK(Outcome(t.Build(), Kernels().Count() == 1) == "inconclusive");
}

TEST_CASE("a capture that spans the wrap of the ids hides no other launch") {
  Synthetic t;
  t.Call("cudaStreamBeginCapture_v10000", 100).row.id = 0xFFFFFFF0;
  t.Call("cudaLaunchKernel_v7000", 200).row.id = 2;
  t.Call("cudaStreamEndCapture_v10000", 300).row.id = 3;
  GPUPROF_CHECK(t.Build(), Kernels().Count() == 0);
  t.Call("cudaLaunchKernel_v7000", 400).row.id = 4;
  t.Call("cudaLaunchKernel_v7000", 50).row.id = 0xFFFFFFE0;
  CHECK_HAS(CoverageOf(t.Build()).Of(Source::kKernels), "2 launches have no GPU record");
}

}  // namespace
}  // namespace gpuprof::testing
