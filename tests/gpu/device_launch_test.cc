// Kernels that other kernels launch, which leave CUPTI no record.

#include <string>
#include <vector>

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

void CheckCountedOrDoubted(const std::string& what, const std::string& attach, int children) {
  CAPTURE(attach);
  const Scratch scratch;
  std::vector<std::string> words = {Built("bin/device_launches"), what, attach};
  if (attach == "unlinked")
    words.insert(words.begin(), {Built("bin/gpuprof"), "run", "-q", "-o", "t.gpuprof", "--"});
  const Finished run = Run(words);
  INFO(run.err);
  REQUIRE(run.code == 0);
  REQUIRE(run.out == std::to_string(children));

  const Trace trace = MustLoad("t.gpuprof");
  GPUPROF_CHECK(trace, Kernels("launch_*").Count() >= 3);
  CheckNotDenied(trace, Kernels("child").Count() == children);
  const SourceCoverage kernels = CoverageOf(trace).Of(Source::kKernels);
  if (kernels.state != CoverageState::kComplete) CHECK_HAS(LowerCase(kernels.reason), "device");
}

TEST_CASE("kernels that a kernel launches are counted, or doubted with the cause") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  CheckCountedOrDoubted("kernel", GENERATE("early", "late", "unlinked"), 30);
}

TEST_CASE("a graph that a kernel launches is counted, or doubted with the cause") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  // Not "late": traced by CUPTI, such a graph from before it attached faults the GPU.
  CheckCountedOrDoubted("graph", GENERATE("early", "unlinked"), 6);
}

}  // namespace
}  // namespace gpuprof::testing
