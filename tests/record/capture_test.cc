// Recording only a part: triggers, timers and the flight recorder.

#include <dlfcn.h>
#include <nvtx3/nvToolsExt.h>

#include <optional>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

void Steps() {
  const Range all("all");
  for (int step = 1; step <= 5; ++step) {
    Launch(100, "between");
    const Range range("step", step);
    Launch(step);
  }
}

TEST_CASE("a range triggers windows, with skip and count") {
  UseStandin();
  const Trace trace = Profile(Steps, Options().SetCapture("range:st*").SetSkip(1).SetCount(3));
  GPUPROF_CHECK(trace, Kernels().Count() == 2 + 3 + 4 &&
                           Kernels().In("all").In("step").Count() == 9 &&
                           Ranges("step").Count() == 3);
  CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), "Only a part of the run was captured");
}

TEST_CASE("a trigger that never fired is reported with the names that were seen") {
  UseStandin();
  const Trace trace = Profile(Steps, Options().SetCapture("range:stpe"));
  CHECK_HAS(trace.status(), "The ranges seen were \"all\", \"step\". Did you mean \"step\"?");
  CHECK(Outcome(trace, Kernels().Count() == 0) == "inconclusive");
  CHECK_HAS(Profile(Steps, Options().SetCapture("range:step").SetSkip(9)).status(),
            "fired 5 times");
  CHECK_HAS(Profile(Steps, Options().SetCapture("cuda-profiler-api")).status(),
            "cudaProfilerStart was never called");
  CHECK_HAS(Profile(Steps, Options().SetDelay(1h)).status(), "before the delay");
  CHECK_HAS(Profile(Steps, Options().SetSkip(1)).status(), "count triggers");
}

TEST_CASE("cudaProfilerStart and Stop open and close windows") {
  UseStandin();
  const Trace trace = Profile(
      [] {
        standin::ProfilerApi(false);
        for (int window = 0; window < 2; ++window) {
          Launch(100);
          standin::ProfilerApi(true);
          standin::ProfilerApi(true);
          Launch(3);
          standin::ProfilerApi(false);
        }
        Launch(100);
      },
      Options().SetCapture("cuda-profiler-api"));
  GPUPROF_CHECK(trace, Kernels().Count() == 6);
}

TEST_CASE("delay and duration open and close a window") {
  UseStandin();
  Session session(Options().SetDelay(1s).SetDuration(2s));
  Launch(1, "before");
  REQUIRE(Eventually([&] { return session.Snapshot().status().ok(); }));
  Launch(2);
  REQUIRE(Eventually([] { return !standin::Enabled(standin::kAllocationKind); }));
  Launch(4, "after");
  GPUPROF_CHECK(session.Stop(), Kernels().Count() == 2);
}

TEST_CASE("a flight recorder keeps the newest records, and eviction is not loss") {
  UseStandin();
  const Scratch scratch;
  Session session(Options().SetKeepLast(1s).SetOutput("last.gpuprof"));
  NameMemory(reinterpret_cast<void*>(0x1000), 4096, "named");
  const Range serving("serving");
  Launch(5, "old");
  std::this_thread::sleep_for(1500ms);
  Launch(3, "new");
  standin::UnifiedMemory(1, 0x1000, 4096);
  const Expectation newest = Kernels().In("serving").Count() == 3 && Kernels("old").Count() == 0 &&
                             Migrations().Of("named").Count() == 1;
  GPUPROF_CHECK(session.Snapshot(), newest);
  REQUIRE_OK(session.Stop().status());
  GPUPROF_CHECK(MustLoad("last.gpuprof"), newest);
}

TEST_CASE("a flight recorder stays under its cap") {
  UseStandin();
  const Scratch scratch;
  Session session(Options().SetKeepLast(1h).SetMemoryCap(1 << 20));
  const std::int64_t launches = standin::Flood(1500000);
  Launch(1, "last");
  const Trace trace = session.Snapshot();
  REQUIRE_OK(trace.Save("t"));
  CHECK(ReadFile("t").size() < (1 << 20) + 8192);
  GPUPROF_CHECK(trace, Kernels("last").Count() == 1 && Kernels().Count() < launches / 2 &&
                           Kernels().Count() > 1000);
}

TEST_CASE("NVTX is off without its variable, and says how to turn it on") {
  UseStandin();
  const Trace trace = Profile([] { nvtxMarkA("unheard"); });
  CHECK(StateOf(trace, Source::kNvtx) == "off");
  CHECK_HAS(MustTabulate(trace, "nvtx_sum"), "NVTX_INJECTION64_PATH");
}

TEST_CASE("a linked program gets NVTX through libgpuprof.so") {
  setenv("NVTX_INJECTION64_PATH", SharedLibrary().c_str(), 1);
  UseStandin();
  nvtxRangePushA("before Start");
  const Trace trace = Profile([] {
    const Range own("own");
    nvtxRangePushA("theirs");
    Launch(2);
    nvtxRangePop();
    nvtxRangePop();
    Launch(1);
  });
  CHECK(StateOf(trace, Source::kNvtx) == "complete");
  GPUPROF_CHECK(trace, Kernels().In("theirs").Count() == 2 && Kernels().In("own").Count() == 3 &&
                           Ranges().Count() == 2);
}

TEST_CASE("a Range from before Start does not end an NVTX range that crosses it") {
  setenv("NVTX_INJECTION64_PATH", SharedLibrary().c_str(), 1);
  UseStandin();
  std::optional<Range> early(std::in_place, "early");
  const Trace trace = Profile([&] {
    nvtxRangePushA("theirs");
    early.reset();
    Launch(2);
    nvtxRangePop();
  });
  GPUPROF_CHECK(trace, Kernels().In("theirs").Count() == 2);
}

TEST_CASE("another copy's Range arrives through NVTX as a push and a pop") {
  setenv("NVTX_INJECTION64_PATH", SharedLibrary().c_str(), 1);
  UseStandin();
  void* plugin = dlopen(Built("bin/libtest_plugin.so").c_str(), RTLD_NOW);
  REQUIRE(plugin != nullptr);
  const auto in_range = reinterpret_cast<void (*)(void (*)())>(dlsym(plugin, "InPluginsRange"));
  const Trace trace = Profile([&] {
    in_range([] { Launch(2); });
    Launch(1);
  });
  GPUPROF_CHECK(trace, Kernels().In("plug-in").Count() == 2);
  CHECK_HAS(MustTabulate(trace, "nvtx_sum"), "PushPop");
}

TEST_CASE(
    "under injection a linked copy is busy, and its ranges and labels reach the injected one") {
  const Scratch scratch;
  const Finished child = InChild([] {
    for (const char* name : {"CUDA_INJECTION64_PATH", "NVTX_INJECTION64_PATH"})
      setenv(name, SharedLibrary().c_str(), 1);
    setenv("GPUPROF_OUTPUT", "t.gpuprof", 1);
    standin::Install();
    std::fputs(Start().ToString().c_str(), stdout);
    NameMemory(reinterpret_cast<void*>(0x1000), 4096, "named");
    const Range range("own", 3);
    Launch(2);
    standin::UnifiedMemory(1, 0x1000, 4096);
  });
  CHECK_HAS(child.out, "Another profiler holds CUPTI: gpuprof in " + SharedLibrary());
  GPUPROF_CHECK(MustLoad("t.gpuprof"),
                Kernels().In("own").Count() == 2 && Migrations().Of("named").Count() == 1);
}

}  // namespace
}  // namespace gpuprof::testing
