// Ranges and work that involve more than one thread.

#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("a range that ends on another thread may own any thread's work while it is open") {
  Synthetic t;
  t.Range("request", 100, 500).shape.flags = impl::kRangeCrossThread;
  t.Range("worker", 50, 1000, 2);
  t.Kernel("during", 200, 220, 230, 2);
  t.Kernel("after", 600, 620, 630, 2);
  const Trace trace = t.Build();
  CHECK(Outcome(trace, Kernels("during").In("request").Count() == 0) == "inconclusive");
  CHECK(Outcome(trace, Kernels("during").Each("request").Count() == 0) == "inconclusive");
  GPUPROF_CHECK(trace, Kernels("after").In("request").Count() == 0);
}

}  // namespace
}  // namespace gpuprof::testing
