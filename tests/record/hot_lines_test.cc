// PC sampling, on the stand-in.

#include <chrono>
#include <fstream>
#include <functional>
#include <iostream>
#include <string>
#include <thread>
#include <vector>

#include "tests/standin/counters.h"
#include "tests/standin/perf.h"
#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

Options WithHotLines() { return Options().SetHotLines(true); }

void StallOnLine(std::uint32_t line, std::uint32_t samples,
                 const char* reason = "long_scoreboard") {
  standin::LaunchAndStall({"_Z4slowv", "src/slow.cu", line, reason, samples});
}

std::vector<std::string> HotColumn(const Trace& trace, const char* header) {
  return ColumnOf(MustTabulate(trace, "hot_lines"), header);
}

using Texts = std::vector<std::string>;

TEST_CASE("hot lines hold every sample once, by line and with its text") {
  UseStandin();
  const Scratch scratch;
  std::ofstream("slow.cu") << "first();\n  sum += in[i];\n";
  const Trace trace = Profile(
      [] {
        standin::LaunchAndStall({"_Z4slowv", "slow.cu", 1, "selected", 20});
        standin::LaunchAndStall({"_Z4slowv", "slow.cu", 2, "barrier", 30});
        // More than one poll holds.
        for (int i = 0; i < 1500; ++i) standin::LaunchAndStall({"_Z4slowv", "slow.cu", 2});
        standin::LaunchAndStall({"_Z7libraryv", "", 0, "barrier", 7});
        Launch(1);
      },
      WithHotLines());
  CHECK_COMPLETE(trace);
  CHECK(HotColumn(trace, "Line") == Texts{"slow.cu:2", "slow.cu:1", ""});
  CHECK(HotColumn(trace, "Samples") == Texts{"1530", "20", "7"});
  CHECK(HotColumn(trace, "Source") == Texts{"sum += in[i];", "first();", ""});
  CHECK(HotColumn(trace, "Main Reason")[0] == "waits for global memory");
  const Table table = MustTabulate(trace, "hot_lines");
  CHECK_HAS(table, "no line table for \"library\". Compile with -lineinfo");
  CHECK_HAS(table, "No sample fell in \"tiny\"");
}

TEST_CASE("the sampling is never stopped, and tracing stays on") {
  UseStandin();
  standin::Init();
  CHECK(HotColumn(Profile([] { StallOnLine(1, 5); }, WithHotLines()), "Samples") == Texts{"5"});
  CHECK_HAS(experimental::Detach(), "Detach refused: hot lines");
  CHECK_HAS(Profile([] {}, Options().SetDetach(true)).status(), "Detach refused: hot lines");
  const Trace counted = ProfileCounters([] { const Range range("r"); });
  CHECK(counted.status().code() == StatusCode::kBusy);
  CHECK(standin::Enabled(standin::kKernelKind));

  // What ran between two Sessions belongs to neither.
  StallOnLine(2, 100);
  const Trace later = Profile([] { StallOnLine(3, 7); }, WithHotLines());
  CHECK(HotColumn(later, "Line") == Texts{"slow.cu:3"});
  CHECK(HotColumn(later, "Samples") == Texts{"7"});
  CHECK(standin::Calls("cuptiPCSamplingEnable") == 1);
  for (const char* call : {"cuptiPCSamplingStop", "cuptiPCSamplingDisable", "cuptiFinalize",
                           "cuptiRangeProfilerEnable"})
    CHECK(standin::Calls(call) == 0);
}

TEST_CASE("hot lines wait for running work, and survive their context") {
  UseStandin();
  Session running(WithHotLines());
  LaunchEndless();
  std::thread gpu([] {
    std::this_thread::sleep_for(std::chrono::milliseconds(200));
    StallOnLine(2, 9);
    standin::FinishKernels();
  });
  CHECK(HotColumn(running.Stop(), "Samples") == Texts{"9"});
  gpu.join();

  Session session(WithHotLines());
  StallOnLine(1, 5);
  standin::DestroyContext("cudaDeviceReset");
  const int polls = standin::Calls("cuptiPCSamplingGetData");
  CHECK(HotColumn(session.Stop(), "Samples") == Texts{"5"});
  CHECK(standin::Calls("cuptiPCSamplingGetData") == polls);
}

TEST_CASE("an inner Session gets no hot lines, and says so") {
  UseStandin();
  Session outer(WithHotLines());
  const Trace inner = Profile([] { StallOnLine(1, 5); }, WithHotLines());
  CHECK(StateOf(inner, Source::kHotLines) == "off");
  CHECK(HotColumn(outer.Stop(), "Samples") == Texts{"5"});
}

TEST_CASE("lost samples make hot lines partial") {
  UseStandin();
  const auto reason = [](const std::function<void()>& fn) {
    const Trace trace = Profile(fn, WithHotLines());
    CHECK(StateOf(trace, Source::kHotLines) == "partial");
    return CoverageOf(trace).Of(Source::kHotLines).reason;
  };
  CHECK_HAS(reason([] {
              StallOnLine(1, 5);
              standin::AddUnplacedSamples(100);
            }),
            "fewer than half");
  CHECK_HAS(reason([] {
              standin::UseContext(2);
              StallOnLine(1, 5);
            }),
            "not a primary one");
  CHECK_HAS(reason(standin::OverflowStallSamples), "overflowed");
}

TEST_CASE("without PC sampling, tracing goes on and coverage says why") {
  const int fault = GENERATE(0, 1, 2);
  const Finished child = InChild([fault] {
    standin::Install(fault == 2 ? standin::Machine{13000, 20} : standin::Machine{});
    if (fault == 0) standin::HoldCountersElsewhere(true);
    if (fault == 1) standin::Fail("cuptiPCSamplingEnable", 35);
    const Trace trace = Profile([] { StallOnLine(1, 5); }, WithHotLines());
    std::cout << CoverageOf(trace).Of(Source::kHotLines) << Outcome(trace, Kernels().Count() == 1);
  });
  CHECK_HAS(child.out, "unavailable");
  CHECK_HAS(child.out, (Texts{"Another tool", "privilege", "too old"}[fault]));
  CHECK_HAS(child.out, "passed");
}

TEST_CASE("run refuses hot lines with what would stop or split the sampling") {
  const Scratch scratch;
  for (Texts flags :
       {Texts{"--detach"}, Texts{"--capture", "range:step"}, Texts{"--delay", "1s"},
        Texts{"--duration", "1s"}, Texts{"--keep-last", "1s"}, Texts{"--gpu-metrics", "1ms"}}) {
    const std::string other = flags[0];
    flags.emplace_back("--hot-lines");
    const Finished run = RunProgram(flags);
    CHECK(run.code == 2);
    CHECK_HAS(run.err, other);
    CHECK_HAS(run.err, "--hot-lines");
  }
  CHECK(RunProgram({"--hot-lines", "-o", "t.gpuprof"}).code == 0);
  CHECK(StateOf(MustLoad("t.gpuprof"), Source::kHotLines) == "complete");
  const Finished refused = Run({"STANDIN_FAULT=fail cuptiPCSamplingEnable 35", Built("bin/gpuprof"),
                                "run", "-q", "--hot-lines", "--", Built("bin/standin_program")});
  CHECK_HAS(refused.err, "Hot lines: unavailable");
}

}  // namespace
}  // namespace gpuprof::testing
