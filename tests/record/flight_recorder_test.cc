// A flight recorder holds the work that overlaps its time, and the loss that does.

#include <thread>
#include <vector>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

void CheckStallIsKept(const Options& options) {
  constexpr std::int64_t kStallNs = 2'500'000'000;
  Session session(Options(options).SetKeepLast(1s));
  Launch(3, "long_ago");
  std::this_thread::sleep_for(50ms);
  {
    const Range range("step");
    standin::Kernel slow{"slow", kStallNs};
    slow.holds = true;
    standin::Launch(slow);
    standin::SyncDevice(kStallNs);
  }
  for (const Trace& trace : {session.Snapshot(), session.Stop()}) {
    GPUPROF_CHECK(trace, Kernels().Count() == 1 && Kernels("slow").TotalTime() == 2500ms);
    CHECK(Outcome(trace, Kernels().In("step").Count() == 0) != "passed");
    if (StateOf(trace, Source::kApiCalls) != "off")
      GPUPROF_CHECK(trace, Kernels().In("step").Count() == 1 && Syncs().Count() == 1);
  }
}

TEST_CASE("a flight recorder keeps a kernel that is longer than its time, with its call") {
  UseStandin();
  CheckStallIsKept({});
}

TEST_CASE("a flight recorder without calls keeps a kernel that is longer than its time") {
  UseStandin();
  CheckStallIsKept(Options().SetApiTracing(ApiTracing::kOff));
}

TEST_CASE("a kernel whose call a small cap has let go may still be in its range") {
  UseStandin();
  Session session(Options().SetKeepLast(1h).SetMemoryCap(16 << 10));
  {
    const Range range("step");
    LaunchEndless();
    for (int i = 0; i < 40'000; ++i) standin::Call("cudaSetDevice");
    standin::FinishKernels();
  }
  const Trace trace = session.Stop();
  GPUPROF_CHECK(trace, Kernels().Count() == 1 && ApiCalls("cudaLaunchKernel").Count() == 0);
  CHECK(Outcome(trace, Kernels().In("step").Count() == 0) == "inconclusive");
}

TEST_CASE("under a small cap, a flight recorder keeps the newest work of many threads",
          "[concurrency]") {
  UseStandin();
  Session session(Options().SetKeepLast(1h).SetMemoryCap(64 << 10));
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) thread = std::thread([] { Launch(10'000); });
  for (std::thread& thread : threads) thread.join();
  Launch(5, "last");
  const Trace trace = session.Snapshot();
  CHECK(StateOf(trace, Source::kKernels) == "complete");
  GPUPROF_CHECK(trace, Kernels("last").Count() == 5);
  GPUPROF_CHECK(trace, Kernels().Count() > 100 && Kernels().Count() < 40'000);
}

TEST_CASE("a flight recorder with no room does not say that nothing ran") {
  UseStandin();
  for (const Options& options :
       {Options().SetKeepLast(0s), Options().SetKeepLast(1h).SetMemoryCap(16)}) {
    const Trace trace = Profile([] { Launch(100); }, options);
    CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "had no room");
    CHECK(Outcome(trace, Kernels().Count() == 0) == "inconclusive");
  }
}

TEST_CASE("a flight recorder is complete again once a loss has left its time") {
  UseStandin();
  Session session(Options().SetKeepLast(1s));
  Launch(1);
  standin::ReportDropped(5);
  CHECK_HAS(CoverageOf(session.Snapshot()).Of(Source::kKernels), "5 records");
  std::this_thread::sleep_for(1200ms);
  Launch(2);
  const Trace trace = session.Snapshot();
  CHECK_COMPLETE(trace);
  GPUPROF_CHECK(trace, Kernels().Count() == 2);
}

TEST_CASE("snapshots that are read together hold each kernel once") {
  UseStandin();
  const Scratch scratch;
  Session session(Options().SetKeepLast(1s));
  Launch(5, "first");
  REQUIRE_OK(session.Snapshot().Save("1.gpuprof"));
  std::this_thread::sleep_for(1200ms);
  Launch(2, "second");
  REQUIRE_OK(session.Snapshot().Save("2.gpuprof"));
  Launch(1, "second");
  REQUIRE_OK(session.Snapshot().Save("3.gpuprof"));
  GPUPROF_CHECK(MustLoad("."), Kernels("first").Count() == 5 && Kernels().Count() == 8 &&
                                   ApiCalls("cudaLaunchKernel").Count() == 8);
  CHECK_HAS(MustTabulate(MustLoad("."), "gpu_busy"), "the time between the snapshots");
  CHECK_LACKS(MustTabulate(MustLoad("3.gpuprof"), "gpu_busy"), "the time between the snapshots");
  const std::string only_kept = "only for the time that the flight recorder kept";
  CHECK_HAS(Check(MustLoad("3.gpuprof"), Kernels("first").Count() == 0), only_kept);
  CHECK_LACKS(Check(MustLoad("1.gpuprof"), Kernels("first").Count() == 5), only_kept);
}

TEST_CASE("a kernel filter leaves the kernels that it keeps decided") {
  UseStandin();
  for (Options options : {Options(), Options().SetKeepLast(1h)}) {
    const Trace trace = Profile(
        [] {
          const Range range("step");
          Launch(3, "forward");
          Launch(2, "backward");
        },
        options.SetKernelFilter("forward"));
    GPUPROF_CHECK(trace, Kernels("forward").In("step").Count() == 3 && Copies().Count() == 0);
    CHECK(Outcome(trace, Kernels("backward").Count() == 0) == "inconclusive");
    CHECK(Outcome(trace, Kernels().Count() == 3) == "inconclusive");
  }
}

TEST_CASE("a kernel filter does not excuse the loss of a kernel that it would keep") {
  UseStandin();
  const Trace trace = Profile(
      [] {
        Launch(2, "backward");
        standin::LoseKernels(true);
        Launch(1, "forward");
      },
      Options().SetKernelFilter("forward"));
  CHECK(Outcome(trace, Kernels("forward").Count() == 0) == "inconclusive");
}

}  // namespace
}  // namespace gpuprof::testing
