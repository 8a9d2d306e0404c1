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

}  // namespace
}  // namespace gpuprof::testing
