// Beside a kernel that does not end, the host stays within bounds and is told why.

#include <cstdint>
#include <thread>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

constexpr std::size_t kCap = 8 << 20;
constexpr int kLaunches = 60'000;  // whose records fill the cap one and a half times

// A CUPTI that cannot be refused a buffer overshoots until the recorder's thread gets its turn.
bool StaysUnderCapInTime() {
  for (int made = 0; made < kLaunches; made += 1000) {
    Launch(1000);
    if (!Eventually([] { return standin::HeldBytes() <= kCap; })) return false;
  }
  return true;
}

std::int64_t Kept(const Trace& trace) {
  return Measure(trace, Kernels().Count()).at_least.value_or(0);
}

void CheckLossIsTold(const Trace& trace) {
  CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "GPUPROF_MEMORY_CAP");
  CHECK(Kept(trace) > kLaunches / 4);
  CHECK_LACKS(MustTabulate(trace, "cuda_gpu_kern_sum"), "doctor");
  CHECK(Outcome(trace, Kernels().TotalTime() < 1h) == "inconclusive");
}

TEST_CASE("an attach that waits for a kernel says so, and the next Session works",
          "[concurrency]") {
  UseStandin();
  standin::Init();
  standin::Hang("cuptiSubscribe");
  for (int attempt = 0; attempt < 2; ++attempt) {
    const Status started = Session(Options().SetDeadline(50ms)).status();
    CHECK(started.code() == StatusCode::kDeadlineExceeded);
    CHECK_HAS(started.cause(), "waits for every kernel that is running");
    CHECK_HAS(started.remedy(), "before a long or persistent kernel");
  }
  standin::Release();
  const Trace trace = Profile([] { Launch(3); });
  CHECK_COMPLETE(trace);
  GPUPROF_CHECK(trace, Kernels().Count() == 3);
}

TEST_CASE("buffers that a kernel holds back stay under the cap, and the rest is counted",
          "[concurrency]") {
  UseStandin();
  Session session(Options().SetMemoryCap(kCap).SetDeadline(3s));
  LaunchEndless();
  // The cap must hold without help from the recorder's threads.
  standin::Hang("cuptiActivityFlushAll");
  Launch(kLaunches);
  CHECK(standin::HeldBytes() <= kCap);
  CHECK(standin::HeldBytes() > kCap / 2);
  standin::Release();
  const Trace trace = session.Stop();
  CheckLossIsTold(trace);
  CHECK(Kept(trace) + RecordsLost(CoverageOf(trace).Of(Source::kKernels)) == kLaunches + 1);

  CHECK(standin::HeldBytes() == 0);
}

TEST_CASE("CUPTI 12.4, which cannot be refused a buffer, is made to give them back",
          "[concurrency]") {
  UseStandin(kCupti12_4);
  Session session(Options().SetMemoryCap(kCap).SetDeadline(2s));
  LaunchEndless();
  CHECK(StaysUnderCapInTime());
  const Trace trace = session.Stop();
  CheckLossIsTold(trace);
  CHECK(Kept(trace) == kLaunches + 1);
}

TEST_CASE("after Stop, CUPTI 12.4's buffers do not pile up behind a kernel", "[concurrency]") {
  UseStandin(kCupti12_4);
  Profile([] { Launch(1); });
  REQUIRE(Eventually([] { return !standin::Enabled(standin::kRuntimeKind); }));
  LaunchEndless();
  CHECK(StaysUnderCapInTime());
  standin::FinishKernels();
  GPUPROF_CHECK(Profile([] { Launch(2); }), Kernels().Count() == 2);
}

TEST_CASE("a Session that waits for a kernel keeps what a later one did not ask for",
          "[concurrency]") {
  UseStandin();
  Session earlier(Options().SetDeadline(60s));
  {
    const Range range("step");
    LaunchEndless();
    standin::UnifiedMemory(1, 0x1000, 4096);
  }
  const int flushes = standin::Calls("cuptiActivityFlushAll");
  std::thread stopper([&] { earlier.Stop(); });
  CHECK(Eventually([&] { return standin::Calls("cuptiActivityFlushAll") > flushes; }));
  Session later(
      Options().SetUnifiedMemory(false).SetApiTracing(ApiTracing::kOff).SetKernelFilter("other"));
  standin::FinishKernels();
  stopper.join();
  GPUPROF_CHECK(earlier.Stop(),
                Migrations().Bytes() == 4096 && Kernels("endless").In("step").Count() == 1);
  CHECK(StateOf(later.Stop(), Source::kUmHostToDevice) == "off");
}

}  // namespace
}  // namespace gpuprof::testing
