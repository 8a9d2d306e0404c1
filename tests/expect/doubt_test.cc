// Where the trace cannot settle a bound, the verdict says so.

#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("an instance that reaches past the recording gives Each no upper bound") {
  Synthetic t;
  t.Range("step", 100, 200);
  t.Kernel("k", 110, 1000, 1100);
  t.Range("step", 300, 400);
  t.Kernel("k", 310, 1200, 1300);
  GPUPROF_CHECK(t.Build(), Kernels().Each("step").Count() == 1);

  t.window.end_ns = Synthetic::kOrigin + 350;
  const Trace trace = t.Build();
  GPUPROF_CHECK(trace, Kernels().Each("step").Count() >= 1);
  CHECK(Outcome(trace, Kernels().Each("step").Count() == 1) == "inconclusive");
  CHECK(Outcome(trace, Kernels().Each("step").MedianTime() >= 100ns) == "inconclusive");
  CHECK_HAS(Check(trace, Kernels().Each("step").Count() <= 1), "reaches past an edge");
}

TEST_CASE("a peak on partial data is no bound either way, as a release may be what was lost") {
  Synthetic t;
  t.Allocate(0x10000, 4096, 100);
  t.Allocate(0x20000, 4096, 200);
  GPUPROF_CHECK(t.Build(), Allocations().PeakMemory() == 8_KiB);

  t.window.Add({impl::Bit(Source::kAllocations), CoverageState::kPartial, "Some were lost."});
  const Trace trace = t.Build();
  CHECK(Outcome(trace, Allocations().PeakMemory() >= 8_KiB) == "inconclusive");
  CHECK(Outcome(trace, Allocations().PeakMemory() <= 4_KiB) == "inconclusive");
  GPUPROF_CHECK(trace, Allocations().Bytes() >= 8_KiB);
}

}  // namespace
}  // namespace gpuprof::testing
