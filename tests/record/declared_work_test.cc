// What ranges declare, and what only CUDA can say of a kernel.

#include <cmath>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

// Twice, 3,000 bytes and 500 FLOPs in one kernel of 1,000 ns.
void RunDeclaringRanges() {
  for (int i = 0; i < 2; ++i) {
    const Range axpy("axpy");
    axpy.DeclareBytes(2000);
    Launch(1);
    axpy.DeclareBytes(1000);
    axpy.DeclareFlops(500);
    axpy.DeclareFlops(std::nan(""));
    axpy.DeclareFlops(-1);
  }
  const Range silent("silent");
  Launch(1);
}

void CheckDeclaredRates(const Trace& trace) {
  GPUPROF_CHECK(trace, Ranges("axpy").Count() == 2 && Kernels().Each("axpy").Count() == 1);
  GPUPROF_CHECK(trace, Ranges("axpy").Each("axpy").Bandwidth() == 3_GBps &&
                           Ranges("axpy").FlopRate() == 0.5_GFLOPS);
  CHECK(Outcome(trace, Ranges("silent").Bandwidth() <= 1_GBps) == "inconclusive");
}

TEST_CASE("a range's declarations add up") {
  UseStandin();
  CheckDeclaredRates(Profile(RunDeclaringRanges));
}

TEST_CASE("under injection, a range still declares its work") {
  const Scratch scratch;
  Injected([] {
    standin::Init();
    RunDeclaringRanges();
  });
  CheckDeclaredRates(MustLoad("."));
}

TEST_CASE("local memory is CUDA's answer, and unknown where CUDA was not asked") {
  UseStandin();
  standin::Kernel spills{"spills"};
  spills.local_bytes = 2048;
  const auto launch = [&] {
    standin::Launch(spills);
    standin::Launch({"lean"});
  };
  const Trace untraced = Profile(launch, Options().SetApiTracing(ApiTracing::kOff));
  CHECK(Outcome(untraced, Kernels("spills").LocalMemory() == 0) == "inconclusive");
  const Trace trace = Profile([&] {
    launch();
    spills.name = "node";
    standin::LaunchGraph(standin::Instantiate({{standin::Node::kKernel, spills}}));
  });
  GPUPROF_CHECK(trace, Kernels("spills").LocalMemory() == 2_KiB &&
                           Kernels("node").LocalMemory() == 2_KiB &&
                           Kernels("lean").LocalMemory() == 0);
}

}  // namespace
}  // namespace gpuprof::testing
