// Work that kernels launch, of which CUPTI makes no record.

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

void CheckInDoubt(const Trace& trace) {
  CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "launched from the device");
  CHECK(Outcome(trace, Kernels("child").Count() == 0) == "inconclusive");
  GPUPROF_CHECK(trace, Kernels().Count() >= 1);
}

TEST_CASE("a kernel whose module can launch work is in doubt, and no other") {
  UseStandin();
  Profile([] {
    standin::LoadModule({"nests", "child", "__cudaCDP2LaunchDeviceV2"});
    standin::LoadModule({"plain", "vprintf"});
  });
  standin::LoadModule({"starts_graph", "cudaGraphLaunch"});
  CheckInDoubt(Profile([] { Launch(1, "nests"); }));
  CheckInDoubt(Profile([] { Launch(1, "starts_graph"); }));
  CheckInDoubt(Profile([] { Launch(1, "nests"); }, Options().SetApiTracing(ApiTracing::kOff)));
  CheckInDoubt(Profile([] { standin::LaunchGraph(standin::Instantiate({KernelNode("nests")})); }));
  CHECK_COMPLETE(Profile([] { Launch(1, "plain"); }));

  const Trace filtered = Profile([] { Launch(1, "nests"); }, Options().SetKernelFilter("child"));
  CHECK(Outcome(filtered, Kernels("child").Count() == 0) == "inconclusive");
}

TEST_CASE("a module from before CUPTI attached is known by its device runtime") {
  UseStandin();
  standin::Init();
  CheckInDoubt(Profile([] { Launch(1, "with_device_runtime"); }));
  CHECK_COMPLETE(Profile([] { Launch(1, "plain"); }));
  CheckInDoubt(Profile([] { Launch(1, "with_device_runtime"); }));
}

TEST_CASE("CUPTI's record of a nested launch puts the count in doubt") {
  UseStandin(kCupti12_4);
  CheckInDoubt(Profile([] {
    Launch(1);
    standin::UnknownRecord(18);
  }));
}

}  // namespace
}  // namespace gpuprof::testing
