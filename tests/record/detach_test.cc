// Letting go of CUPTI.

#include <gpuprof/c.h>

#include <atomic>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

int Finalized() { return standin::Calls("cuptiFinalize"); }

TEST_CASE("Detach synchronizes, finalizes and frees CUPTI, and a later Start works") {
  UseStandin();
  REQUIRE_OK(experimental::Detach());
  for (int round = 1; round <= 2; ++round) {
    GPUPROF_CHECK(Profile([] {
                    Launch(1);
                    standin::UnifiedMemory(1, 0x1000, 4096);
                  }),
                  Kernels().Count() == 1 && Migrations().Count() == 1);
    CHECK(Finalized() == round - 1);
    REQUIRE(gpuprof_detach() == 0);
    REQUIRE_OK(experimental::Detach());
    for (const char* call : {"cuCtxSynchronize", "cuptiUnsubscribe", "cuptiFinalize"})
      CHECK(standin::Calls(call) == round);
    // Without managed memory, disabling the counters would take two seconds.
    CHECK(standin::Calls("cuMemAllocManaged") == round);
    CHECK_FALSE(standin::Enabled(standin::kUmKind));
    CHECK_FALSE(standin::Watched("cuGraphLaunch"));
  }
}

TEST_CASE("Detach works before CUDA has started") {
  UseStandin();
  Profile([] {});
  REQUIRE_OK(experimental::Detach());
  CHECK(Finalized() == 1);
  CHECK_FALSE(standin::CudaInitialized());
}

TEST_CASE("Detach works beside launching threads and this thread's graphs", "[concurrency]") {
  UseStandin();
  const standin::Graph graph = standin::Instantiate({{}});
  std::atomic<bool> done{false};
  std::vector<std::thread> threads(4);
  for (std::thread& thread : threads) {
    thread = std::thread([&] {
      for (; !done; std::this_thread::sleep_for(200us)) Launch(1, "other");
    });
  }
  for (int cycle = 1; cycle <= 20; ++cycle) {
    GPUPROF_CHECK(Profile([&] { standin::LaunchGraph(graph); }), Kernels("tiny").Count() == 1);
    CHECK(Text(experimental::Detach()) == "OK");
  }
  done = true;
  for (std::thread& thread : threads) thread.join();
  CHECK(Finalized() == 20);
}

TEST_CASE("Detach refuses while a Session is open, or waits for its trigger") {
  UseStandin();
  for (const char* trigger : {"", "cuda-profiler-api"}) {
    const Session session(Options().SetCapture(trigger));
    CHECK_HAS(experimental::Detach(), "a Session is open");
  }
  CHECK(Finalized() == 0);
}

TEST_CASE("Detach refuses while another thread that replays graphs is alive", "[concurrency]") {
  UseStandin();
  Profile([] {});
  std::atomic<int> stage{0};
  std::thread other([&] {
    standin::LaunchGraph(standin::Instantiate({{}}));
    stage = 1;
    Eventually([&] { return stage == 2; });
  });
  REQUIRE(Eventually([&] { return stage == 1; }));
  CHECK_HAS(experimental::Detach(), "has replayed CUDA graphs and is still alive");
  CHECK(Finalized() == 0);
  stage = 2;
  other.join();
  CHECK(Eventually([] { return experimental::Detach().ok(); }));
}

TEST_CASE("Detach refuses during a capture, and leaves it valid") {
  UseStandin();
  Profile([] {});
  const standin::Stream stream = standin::CreateStream();
  standin::BeginCapture(stream);
  CHECK_HAS(experimental::Detach(), "a stream is being captured");
  standin::EndCapture(stream);
  CHECK(standin::CapturesInvalidated() == 0);
  REQUIRE_OK(experimental::Detach());
}

TEST_CASE("Detach refuses while work runs past the deadline, or has failed", "[concurrency]") {
  UseStandin();
  Profile([] { Launch(1); });
  setenv("GPUPROF_DEADLINE", "100ms", 1);
  standin::Hang("cuCtxSynchronize");
  CHECK_HAS(experimental::Detach(), "still running at the deadline");
  unsetenv("GPUPROF_DEADLINE");
  GPUPROF_CHECK(Profile([] { Launch(2); }), Kernels().Count() == 2);
  standin::Release();
  standin::Fail("cuCtxSynchronize", 719);
  CHECK_HAS(experimental::Detach(), "cuCtxSynchronize failed");
  CHECK(Finalized() == 0);
}

TEST_CASE("the option detaches when the last Session stops, and a refusal is the status") {
  UseStandin();
  Session outer;
  const Trace inner = Profile([] { Launch(1); }, Options().SetDetach(true));
  REQUIRE_OK(inner.status());
  CHECK(Finalized() == 0);
  GPUPROF_CHECK(outer.Stop(), Kernels().Count() == 1);
  CHECK(Finalized() == 1);
  Profile([] { Launch(1); });
  CHECK(Finalized() == 1);

  standin::Fail("cuCtxSynchronize", 719);
  const Trace refused = Profile([] { Launch(3); }, Options().SetDetach(true));
  CHECK_HAS(refused.status(), "Detach refused");
  GPUPROF_CHECK(refused, Kernels().Count() == 3);
}

TEST_CASE("the option detaches at the end of the last window", "[concurrency]") {
  UseStandin();
  Session by_range(Options().SetCapture("range:step").SetCount(2).SetDetach(true));
  for (int step = 0; step < 3; ++step) {
    CHECK(Finalized() == (step == 2 ? 1 : 0));
    const Range range("step");
    Launch(1);
  }
  GPUPROF_CHECK(by_range.Stop(), Kernels().Count() == 2);

  Session by_api(Options().SetCapture("cuda-profiler-api").SetCount(1).SetDetach(true));
  standin::ProfilerApi(true);
  Launch(4);
  standin::ProfilerApi(false);
  CHECK(Eventually([] { return Finalized() == 2; }));
  GPUPROF_CHECK(by_api.Stop(), Kernels().Count() == 4);
}

TEST_CASE("Detach refuses during a capture that began before Start, once it has seen its work") {
  UseStandin();
  const standin::Stream stream = standin::CreateStream();
  standin::BeginCapture(stream);
  const Trace trace = Profile([&] { LaunchOn(stream); }, Options().SetDetach(true));
  CHECK_HAS(trace.status(), "a stream is being captured");
  standin::EndCapture(stream);
  CHECK(standin::CapturesInvalidated() == 0);
  REQUIRE_OK(experimental::Detach());
}

TEST_CASE("memory from before a Detach may still be held after it") {
  UseStandin();
  const Scratch scratch;
  for (std::uint64_t turn = 1; turn <= 3; ++turn) {
    Profile([&] { standin::Allocate("cudaMalloc", 3, turn << 20, 1 << 20); },
            Options().SetOutput("t").SetDetach(true));
  }
  const Trace trace = MustLoad("t");
  CHECK(Outcome(trace, Allocations().PeakMemory() <= 2_MiB) == "inconclusive");
  GPUPROF_CHECK(trace, Allocations().PeakMemory() <= 3_MiB);
}

}  // namespace
}  // namespace gpuprof::testing
