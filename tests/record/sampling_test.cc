// Sampled windows: what they hold, when they detach, and when they give up.

#include <chrono>
#include <csignal>
#include <iostream>
#include <regex>
#include <string>
#include <thread>
#include <vector>

#include "tests/record/endings.h"

namespace gpuprof::testing {
namespace {

int Detachments() { return standin::Calls("cuptiFinalize"); }
bool Attached() { return standin::Watched("cuGraphLaunch"); }

// No stall is too long, however busy the machine is.
Options EveryStep(std::int64_t steps, std::int64_t period) {
  return Options().SetCapture("range:step").SetCount(steps).SetEvery(period).SetMaxStall(1h);
}
Options EveryFewMilliseconds() { return Options().SetEvery(4ms).SetDuration(1ms).SetMaxStall(1h); }

void OneSampledStep(int kernels = 1) {
  const Range range("step");
  Launch(kernels);
}

TEST_CASE("windows that follow a range hold its chosen steps, and detach in between") {
  UseStandin();
  standin::Init();
  Session session(EveryStep(3, 10).SetSkip(2));
  for (int step = 0; step < 30; ++step) {
    {
      const Range range("step", step);
      if (step >= 2) CHECK(Attached() == ((step - 2) % 10 < 3));
      Launch(step);
    }
    Launch(1, "between");
  }
  const Trace trace = session.Stop();
  REQUIRE_OK(trace.status());
  CHECK(Detachments() == 3);
  CHECK_COMPLETE(trace);
  GPUPROF_CHECK(trace, Kernels().In("step").Count() == 2 + 3 + 4 + 12 + 13 + 14 + 22 + 23 + 24);
  GPUPROF_CHECK(trace, Ranges("step").Count() == 9 && Kernels("between").Count() == 6);
  CHECK(CoverageOf(trace).windows.size() == 3);
  CHECK_HAS(Summary(trace), "3 instances of range \"step\" in every 10");
  CHECK_LACKS(Summary(trace), "processes");
}

TEST_CASE("timed windows detach between them, beside a launching thread", "[concurrency]") {
  UseStandin();
  standin::Init();
  Session session(EveryFewMilliseconds());
  std::int64_t launched = 0;
  for (; Detachments() < 20; ++launched) {
    Launch(1);
    std::this_thread::sleep_for(50us);
  }
  const Trace trace = session.Stop();
  REQUIRE_OK(trace.status());
  CHECK_FALSE(Attached());
  CHECK(static_cast<int>(CoverageOf(trace).windows.size()) == Detachments());
  CHECK(standin::Calls("cuptiSubscribe") == Detachments());
  // It would invalidate a capture that began unseen.
  CHECK(standin::Calls("cuCtxSynchronize") == 0);
  CHECK(standin::Calls("cuMemAllocManaged") == 0);
  CHECK(StateOf(trace, Source::kUmGpuFaults) == "off");
  CHECK(Outcome(trace, Kernels().Count() >= launched + 1) != "passed");
}

TEST_CASE("the first timed window waits for CUDA to start", "[concurrency]") {
  UseStandin();
  Session session(EveryFewMilliseconds());
  std::this_thread::sleep_for(30ms);
  CHECK(Detachments() == 0);
  Launch(1);
  CHECK(Eventually([] { return Detachments() >= 2; }));
}

TEST_CASE("a capture that began between windows survives the next one") {
  UseStandin();
  const standin::Stream stream = standin::CreateStream();
  Session session(EveryStep(1, 2));
  OneSampledStep();
  standin::BeginCapture(stream);
  for (int step = 0; step < 2; ++step) OneSampledStep(0);
  standin::EndCapture(stream);
  CHECK(Detachments() == 2);
  CHECK(standin::CapturesInvalidated() == 0);
}

TEST_CASE("timed windows stay attached in a program with graphs, and say so", "[concurrency]") {
  UseStandin();
  standin::Init();
  // Another Session keeps it attached until the graph has been seen.
  Session other;
  Session sampled(EveryFewMilliseconds());
  std::thread([] { standin::Instantiate({{}}); }).join();
  other.Stop();
  const std::size_t before = CoverageOf(sampled.Snapshot()).windows.size();
  REQUIRE(Eventually([&] { return CoverageOf(sampled.Snapshot()).windows.size() > before + 2; }));
  const Trace trace = sampled.Stop();
  CHECK(Detachments() == 0);
  CHECK(trace.status().ok());
  CHECK_HAS(trace.status().cause(), "stayed attached");
  CHECK_HAS(CoverageOf(trace), "the program uses CUDA graphs");
}

TEST_CASE("windows detach on the thread that replays graphs, unless another does too") {
  UseStandin();
  standin::Init();
  Session session(EveryStep(1, 2));
  const standin::Graph graph = standin::Instantiate({{}});
  const auto two_steps = [&] {
    for (int step = 0; step < 2; ++step) {
      const Range range("step");
      standin::LaunchGraph(graph);
    }
  };
  two_steps();
  CHECK(Detachments() == 1);
  std::thread(two_steps).join();
  CHECK(Detachments() == 1);
  const Trace trace = session.Stop();
  CHECK_HAS(CoverageOf(trace), "has replayed CUDA graphs and is still alive");
  GPUPROF_CHECK(trace, Kernels().Count() == 2);
}

TEST_CASE("sampling stays attached for another Session, and for Unified Memory") {
  UseStandin();
  standin::Init();
  {
    Session whole;
    const Trace sampled = Profile([] { OneSampledStep(); }, EveryStep(1, 2));
    CHECK_HAS(sampled.status().cause(), "a Session is open");
    Launch(2);
    GPUPROF_CHECK(whole.Stop(), Kernels().Count() == 3);
  }
  const Trace paged = Profile(
      [] {
        const Range range("step");
        standin::UnifiedMemory(1, 0x1000, 4096);
      },
      EveryStep(1, 2).SetUnifiedMemory(true));
  CHECK_HAS(paged.status().cause(), "Unified Memory counters");
  GPUPROF_CHECK(paged, Migrations().Bytes() == 4096);
  CHECK(Detachments() == 0);
}

TEST_CASE("sampling never detaches once a kernel has outlasted a window") {
  UseStandin();
  standin::Init();
  Session session(EveryStep(1, 2).SetDeadline(50ms));
  {
    const Range range("step");
    LaunchEndless();
  }
  for (int step = 0; step < 4; ++step) OneSampledStep();
  CHECK(Detachments() == 0);
  CHECK_HAS(CoverageOf(session.Stop()), "still running at a window's deadline");
}

TEST_CASE("sampling is given up after a long stall", "[concurrency]") {
  const bool attaching = GENERATE(true, false);
  const Finished child = InChild([&] {
    standin::Install();
    standin::Init();
    Session session(EveryStep(1, 2).SetMaxStall(1s));
    for (int step = 0; step < 2; ++step) OneSampledStep();
    const char* const slow = attaching ? "cuptiSubscribe" : "cuptiFinalize";
    standin::Hang(slow);
    std::thread release([&] {
      Eventually([&] { return standin::Calls(slow) == 2; });
      std::this_thread::sleep_for(1100ms);
      standin::Release();
    });
    for (int step = 0; step < 10; ++step) OneSampledStep();
    release.join();
    const Trace trace = session.Stop();
    std::cout << trace.status() << Summary(trace) << "windows: " << CoverageOf(trace).windows.size()
              << ", attached: " << Attached();
  });
  CHECK_HAS(child.out, attaching ? "given up. Attaching took" : "given up. Detaching took");
  CHECK_HAS(child.out, "windows: 2, attached: 0");
}

TEST_CASE("a window is skipped while another profiler holds CUPTI") {
  UseStandin();
  standin::Init();
  Session session(EveryStep(1, 2));
  for (const char* holder : {"", "torch.profiler", ""}) {
    if (Detachments() > 0) standin::SubscribeAs(holder);
    for (int step = 0; step < 2; ++step) OneSampledStep();
  }
  const Trace trace = session.Stop();
  REQUIRE_OK(trace.status());
  GPUPROF_CHECK(trace, Kernels().Count() == 2);
}

TEST_CASE("run samples a program that knows nothing of it") {
  const Scratch scratch;
  const Finished run = RunProgram({"--capture", "range:step", "--count", "2", "--every", "5",
                                   "--max-stall", "1h", "-o", "t.gpuprof"});
  CHECK(run.code == 0);
  CHECK_LACKS(run.err, "incomplete");
  GPUPROF_CHECK(MustLoad("t.gpuprof"),
                Kernels("forward").In("main").In("step").Count() == 2 * 2 * 3);
}

TEST_CASE("a program that is killed between windows went on unseen until then") {
  const Scratch scratch;
  const Finished run =
      RunEndings({"--every", "1h", "--duration", "1ms"},
                 {"launch", "k", "1", "until", TracesShow("Kernels().Count() <= 1"), "until",
                  "sleep 0.3", "raise", std::to_string(SIGTERM)});
  CHECK_HAS(run.err, "died of signal 15");
  const std::string table =
      Render(MustTabulate(MustLoad("t.gpuprof"), "gpu_busy"), {Format::kJson});
  CAPTURE(table);
  // From 300 ms to 99 s.
  CHECK(std::regex_search(table, std::regex(R"( of ([3-9]\d\d ms|\d\d?(\.\d+)? s)\. Nothing)")));
  CHECK_LACKS(table, "may have gone on");
}

TEST_CASE("options that cannot be sampled with are refused by name") {
  UseStandin();
  const auto refusal = [](const Options& options) { return Text(Session(options).status()); };
  CHECK_HAS(refusal(Options().SetEvery(50ms)), "shorter than GPUPROF_EVERY");
  CHECK_HAS(refusal(Options().SetEvery(1000)), "counts triggers, and there are none");
  CHECK_HAS(refusal(EveryStep(3, 3)), "less than GPUPROF_EVERY");
  CHECK_HAS(refusal(EveryStep(1, 2).SetDuration(1s)), "each say how long");
  CHECK_HAS(refusal(Options().SetEvery(1s).SetCapture("cuda-profiler-api")), "goes unheard");
  CHECK_HAS(refusal(Options().SetEvery(1s).SetKeepLast(1s)), "each choose what to keep");
  CHECK_HAS(refusal(Options().SetEvery(1s).SetMaxSize(1 << 20)), "there is no output");
  CHECK_HAS(refusal(Options().SetEvery(1s).SetMaxSize(100)), "64KiB or more");
  CHECK_HAS(refusal(Options().SetMaxSize(1 << 20)), "there is only one");
}

}  // namespace
}  // namespace gpuprof::testing
