// Calls that fail, and contexts that die.

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

constexpr int kAssert = 710;

// The deadline is beyond the watchdog's, so a Stop that waited for it would fail the test.
void CheckDeadContext(bool program_notices) {
  Session session(Options().SetDeadline(1h));
  Launch(2, "ran");
  standin::Launch({"asserts", 0, true});
  standin::Launch({"never_ran", 0, true});
  standin::KillContext(kAssert);
  if (program_notices) standin::SyncDevice();
  const Trace trace = session.Stop();
  CHECK_HAS(trace.status(), "CUDA_ERROR_ASSERT");
  CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "CUDA_ERROR_ASSERT");
  CHECK_LACKS(CoverageOf(trace), " Synchronize");
  CHECK_LACKS(MustTabulate(trace, "cuda_gpu_kern_sum"), "never_ran");
  CHECK(Measure(trace, Kernels().Count()).at_least == 2);
  CHECK(Outcome(trace, Kernels().Count() == 2) == "inconclusive");

  standin::KillContext(0);
  standin::DestroyContext("cudaDeviceReset");
  REQUIRE(Eventually([] { return !standin::Enabled(standin::kAllocationKind); }));
  const Trace next = Profile([] { Launch(1); });
  REQUIRE_OK(next.status());
  GPUPROF_CHECK(next, Kernels().Count() == 1);
}

TEST_CASE("after a device-side assert, Stop names it and counts no kernel that never ran") {
  UseStandin();
  CheckDeadContext(true);
}

TEST_CASE("a dead context is found even if no call of the program's has shown it") {
  UseStandin();
  CheckDeadContext(false);
}

TEST_CASE("on CUPTI 12.4, Stop names a device-side assert too") {
  UseStandin(kCupti12_4);
  CheckDeadContext(true);
}

TEST_CASE(
    "a Session whose context was reset after an assert does not deny the work that came later") {
  UseStandin();
  const Trace trace = Profile([] {
    standin::KillContext(kAssert);
    standin::SyncDevice();
    standin::KillContext(0);
    standin::DestroyContext("cudaDeviceReset");
    standin::Kernel slow{"after_reset", 300'000'000};
    slow.holds = true;
    standin::Launch(slow);
  });
  CHECK(Outcome(trace, Kernels("after_reset").Count() == 0) != "passed");
}

void CheckFailedCall() {
  const Trace trace = Profile([] {
    standin::Call("cudaEventQuery", 600);
    standin::Kernel refused;
    refused.result = 9;
    standin::Launch(refused);
    standin::Call("cudaMalloc", 2);
    Launch(1);
  });
  REQUIRE_OK(trace.status());
  CHECK_HAS(trace.status().cause(), "cudaLaunchKernel failed");
  CHECK_HAS(CoverageOf(trace).Of(Source::kApiCalls), "cudaErrorInvalidConfiguration");
  GPUPROF_CHECK(trace, Kernels().Count() == 1);
  CHECK(Profile([] { standin::Call("cudaEventQuery", 600); }).status().cause().empty());
}

TEST_CASE("the first call that failed is named in the status, and is no loss") {
  UseStandin();
  CheckFailedCall();
}

TEST_CASE("on CUPTI 12.4, the first call that failed is named in the status") {
  UseStandin(kCupti12_4);
  CheckFailedCall();
}

}  // namespace
}  // namespace gpuprof::testing
