// ProfileCounters, on the stand-in's recorded values. The expected ones follow from the kernels'
// source.

#include "tests/standin/counters.h"

#include <memory>
#include <stdexcept>
#include <string>
#include <thread>

#include "tests/standin/perf.h"
#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

constexpr int kCounterPasses = 5;
// The copy has 65,536 blocks of 8 warps, each of which loads 16 sectors at once.
constexpr char kLoadSectorsMetric[] = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld.sum";
constexpr double kSectorsOfCopy = 65536.0 * 8 * 16;

// Every test ends with the counters free, tracing on, and no call that would harm a real program.
struct CountingMachine {
  explicit CountingMachine(const standin::Machine& machine = {}) {
    UseStandin(machine);
    standin::SetPasses(kCounterPasses);
  }
  CountingMachine(const CountingMachine&) = delete;
  CountingMachine& operator=(const CountingMachine&) = delete;
  ~CountingMachine() {
    const std::vector<std::string> misuses = standin::ProfilerMisuses();
    CAPTURE(misuses);
    CHECK(misuses.empty());
    CHECK(standin::CapturesInvalidated() == 0);
    standin::HoldCountersElsewhere(false);
    CHECK(standin::TakeCounters(0, this));
    GPUPROF_CHECK(Profile([] { Launch(3); }), Kernels().Count() == 3);
  }

  // Counts its calls.
  template <class F>
  Trace Count(F fn, const Options& options = {}) {
    calls = 0;
    return ProfileCounters(
        [&] {
          ++calls;
          fn();
        },
        options);
  }

  int calls = 0;
};

void InRange(const char* name, const char* kernel) {
  const Range range(name);
  standin::LaunchRecorded(kernel);
}
void CountedCopy() { InRange("copy", "copy"); }

Metric<double> LoadSectors(const char* ranges) {
  return Ranges(ranges).Counter(kLoadSectorsMetric);
}

void CheckRefused(const Trace& trace, StatusCode code, const char* cause) {
  CHECK(trace.status().code() == code);
  CHECK(StateOf(trace, Source::kCounters) == "unavailable");
  CHECK_HAS(CoverageOf(trace).Of(Source::kCounters), cause);
  CHECK(Outcome(trace, Ranges().DramRead() >= 0) != "passed");
}

TEST_CASE("ProfileCounters gives one call's records, and counters without tracing's share") {
  CountingMachine machine;
  const Trace trace = machine.Count(CountedCopy);
  REQUIRE_OK(trace.status());
  CHECK(machine.calls == 1 + kCounterPasses);
  CHECK_COMPLETE(trace);
  GPUPROF_CHECK(trace, Kernels().Count() == 1 && Ranges().Count() == 1 && Syncs().Count() == 0);
  GPUPROF_CHECK(trace, LoadSectors("copy") == kSectorsOfCopy);
  GPUPROF_CHECK(trace,
                Ranges("copy").DramRead() >= 250_MiB && Ranges("copy").DramRead() <= 260_MiB);
  // 18 instructions in each warp, as ncu counts too.
  GPUPROF_CHECK(trace, Ranges("copy").Instructions() == 65536 * 8 * 18);
  CHECK_HAS(Check(trace, Ranges("copy").Flops() == 0), "only on request");
  CHECK(standin::Calls("cuptiRangeProfilerPushRange") == kCounterPasses);
}

TEST_CASE("nested, crossed and repeated ranges each get their own counters") {
  CountingMachine machine;
  const Trace trace = machine.Count([] {
    const Range outer("outer");
    for (int i = 0; i < 3; ++i) CountedCopy();
    auto first = std::make_unique<Range>("first");
    standin::LaunchRecorded("copy");
    const Range second("second");
    standin::LaunchRecorded("copy");
    first.reset();
    standin::LaunchRecorded("copy");
    standin::LaunchRecorded("copy");
  });
  CHECK(machine.calls == 1 + 3 * kCounterPasses);
  GPUPROF_CHECK(trace, LoadSectors("outer") == 7 * kSectorsOfCopy);
  GPUPROF_CHECK(trace, LoadSectors("copy") == 3 * kSectorsOfCopy);
  GPUPROF_CHECK(trace, LoadSectors("first") == 2 * kSectorsOfCopy);
  GPUPROF_CHECK(trace, LoadSectors("second") == 3 * kSectorsOfCopy);
  GPUPROF_CHECK(trace, LoadSectors("*") == 7 * kSectorsOfCopy);
  GPUPROF_CHECK(trace, Ranges("copy").Each("copy").Counter(kLoadSectorsMetric) == kSectorsOfCopy);
}

TEST_CASE("ranges beyond the counters' room are missing, and the others are not") {
  CountingMachine machine;
  standin::SetPasses(1);
  const Trace trace = machine.Count([] {
    for (int i = 0; i < 1024; ++i) InRange(i < 100 ? "early" : "late", "copy");
    InRange("late", "copy");
  });
  CHECK_HAS(CoverageOf(trace).Of(Source::kCounters), "no room for 1 range");
  GPUPROF_CHECK(trace, LoadSectors("early") == 100 * kSectorsOfCopy);
  GPUPROF_CHECK(trace, LoadSectors("late") >= 924 * kSectorsOfCopy);
  CHECK(Outcome(trace, LoadSectors("late") <= 1e15) == "inconclusive");
  CHECK(Outcome(trace, Ranges("late").SectorsPerRequest() <= 32) == "inconclusive");
}

TEST_CASE("FLOPs are counted on request, without the constants that compilers load") {
  CountingMachine machine;
  const Trace trace = machine.Count([] { InRange("fma", "fma"); }, Options().SetFlops(true));
  GPUPROF_CHECK(trace, Ranges("fma").Flops() == std::int64_t{2} * 1024 * 256 * 1000);
  CHECK(At(MustTabulate(trace, "roofline"), "fma", "Roof") == "compute");
}

TEST_CASE("ranges that differ between calls get no counters") {
  CountingMachine machine;
  std::unique_ptr<Range> left_open;
  const auto stray = [&](int how) {
    if (machine.calls < 3) return CountedCopy();
    if (how == 0) InRange("other", "copy");
    if (how == 1) left_open = std::make_unique<Range>("copy");
    if (how == 2) CountedCopy();
    if (how == 2) CountedCopy();
  };
  for (int how = 0; how < 4; ++how) {
    CAPTURE(how);
    CheckRefused(machine.Count([&] { stray(how); }), StatusCode::kFailedPrecondition, "differ");
    CHECK(machine.calls == 3);
    left_open.reset();
  }
}

TEST_CASE("work that differs between calls gets no counters") {
  CountingMachine machine;
  const Trace trace = machine.Count([&] { InRange("work", machine.calls == 1 ? "fma" : "copy"); });
  CHECK_HAS(Check(trace, Ranges("work").DramRead() >= 0), "1024 blocks when it was traced");
  CHECK(Outcome(trace, Ranges("work").DramRead() >= 0) == "inconclusive");
}

TEST_CASE("an exception from any call passes through ProfileCounters, which winds down") {
  CountingMachine machine;
  standin::Init();
  std::unique_ptr<Range> outlives;
  for (const int throwing : {1, 2, 1 + kCounterPasses}) {
    for (const bool unwinds : {true, false}) {
      const auto fn = [&] {
        auto range = std::make_unique<Range>("copy");
        if (machine.calls != throwing) return;
        if (!unwinds) outlives = std::move(range);
        throw std::runtime_error("the function's own");
      };
      CHECK_THROWS_WITH(machine.Count(fn), "the function's own");
      CHECK(machine.calls == throwing);
      outlives.reset();
    }
  }
  GPUPROF_CHECK(machine.Count(CountedCopy), LoadSectors("copy") == kSectorsOfCopy);
}

TEST_CASE("after any failure of the Range Profiler, it is only wound down") {
  CountingMachine machine;
  for (const std::string call :
       {"Enable", "SetConfig", "Start", "PushRange", "PopRange", "Stop", "DecodeData"}) {
    CAPTURE(call);
    const std::string function = "cuptiRangeProfiler" + call;
    standin::Fail(function, 999);
    const Trace trace = machine.Count([] {
      CountedCopy();
      CountedCopy();
    });
    standin::Fail(function, 0);
    CheckRefused(trace, StatusCode::kInternal, function.c_str());
    GPUPROF_CHECK(trace, Kernels().Count() == 2);
  }
}

TEST_CASE("without the counters, the function is traced once, and coverage says why") {
  CountingMachine machine;
  standin::Fail("cuptiProfilerInitialize", 35);
  CheckRefused(machine.Count(CountedCopy), StatusCode::kUnsupported, "CAP_SYS_ADMIN");
  standin::Fail("cuptiProfilerInitialize", 0);
  CheckRefused(machine.Count(CountedCopy, Options().SetCounters("dram__bytes_raed.sum")),
               StatusCode::kInvalidArgument, "Did you mean \"dram__bytes_read.sum\"?");
  CheckRefused(machine.Count([] { Launch(1); }), StatusCode::kFailedPrecondition, "Put a Range");
  standin::HoldCountersElsewhere(true);
  const Trace busy = machine.Count(CountedCopy);
  CheckRefused(busy, StatusCode::kBusy, "Another tool");
  CHECK(machine.calls == 1);
  GPUPROF_CHECK(busy, Kernels().In("copy").Count() == 1);
}

TEST_CASE("before CUPTI 13, ProfileCounters does not pause tracing") {
  CountingMachine machine(kCupti12_8);
  CheckRefused(machine.Count(CountedCopy), StatusCode::kVersionMismatch, "13.0 or later");
  CHECK(standin::Enabled(standin::kKernelKind));
}

TEST_CASE("ProfileCounters refuses during a capture, even one from before CUPTI attached") {
  CountingMachine machine;
  const standin::Stream stream = standin::CreateStream();
  for (const bool launches_into_it : {true, false}) {
    standin::BeginCapture(stream);
    const Trace trace = machine.Count([&] {
      const Range range("copy");
      if (launches_into_it) standin::LaunchRecorded("copy", stream);
    });
    standin::EndCapture(stream);
    CheckRefused(trace, StatusCode::kFailedPrecondition, "being captured");
    CHECK(machine.calls == 1);
  }
}

TEST_CASE("a capture inside the function survives, and its ranges are not counted") {
  CountingMachine machine;
  const standin::Stream stream = standin::CreateStream();
  const auto capture = [&](bool of_both) {
    standin::BeginCapture(stream);
    { const Range range("captured"); }
    if (of_both) CountedCopy();
    standin::EndCapture(stream);
    if (!of_both) CountedCopy();
  };
  const Trace trace = machine.Count([&] { capture(false); });
  GPUPROF_CHECK(trace, LoadSectors("copy") == kSectorsOfCopy);
  CHECK(Outcome(trace, LoadSectors("captured") == 0) == "inconclusive");
  CheckRefused(machine.Count([&] { capture(machine.calls == 3); }), StatusCode::kFailedPrecondition,
               "being captured");
}

TEST_CASE("ProfileCounters leaves a context alone that the function destroys") {
  CountingMachine machine;
  const Trace trace = machine.Count([] {
    CountedCopy();
    standin::DestroyContext("cudaDeviceReset");
  });
  CheckRefused(trace, StatusCode::kFailedPrecondition, "destroyed");
  CHECK(standin::Calls("cuptiRangeProfilerEnable") == 0);
}

TEST_CASE("another thread's work counts toward a range only with its token") {
  CountingMachine machine;
  const Trace trace = machine.Count([] {
    {
      const Range shared("shared");
      std::thread(InRange, "stranger", "copy").join();
    }
    const Range parent("parent");
    std::thread([token = parent.Token()] {
      const Range child("child", token);
      standin::LaunchRecorded("copy");
    }).join();
  });
  GPUPROF_CHECK(trace, LoadSectors("parent") == kSectorsOfCopy);
  CHECK_HAS(Check(trace, LoadSectors("shared") >= 0), "another thread launched");
  CHECK_HAS(Check(trace, LoadSectors("child") >= 0), "on the calling thread");
  for (const char* name : {"shared", "stranger", "child"})
    CHECK(Outcome(trace, LoadSectors(name) >= 0) == "inconclusive");
}

TEST_CASE("a counter that is NaN is missing, and the others are not") {
  CountingMachine machine;
  standin::WithholdCounter("dram__bytes_read.sum");
  const Trace trace = machine.Count(CountedCopy);
  CHECK(StateOf(trace, Source::kCounters) == "partial");
  CHECK(Outcome(trace, Ranges("copy").DramRead() <= 1_GiB) == "inconclusive");
  CHECK(At(MustTabulate(trace, "range_counters"), "copy", "DRAM Read (B)").empty());
  GPUPROF_CHECK(trace, Ranges("copy").SectorsPerRequest() == 16);
}

TEST_CASE("an outer Session is told of the untraced passes, and sees no WaitNs") {
  CountingMachine machine;
  Session outer;
  const Trace inner = machine.Count([] {
    CheckRefused(ProfileCounters([] {}), StatusCode::kBusy, "Another ProfileCounters");
    CountedCopy();
  });
  GPUPROF_CHECK(inner, Kernels().Count() == 1 && LoadSectors("copy") == kSectorsOfCopy);
  const Trace whole = outer.Stop();
  CHECK_HAS(CoverageOf(whole).Of(Source::kKernels), "not traced while ProfileCounters counted");
  CHECK_LACKS(MustTabulate(whole, "cuda_gpu_kern_sum"), "WaitNs");
  CHECK(MustTabulate(whole, "range_counters").rows.empty());
}

TEST_CASE("counters are kept for the next call only on request") {
  CountingMachine machine;
  const Options keep = Options().SetKeepCounters(true);
  for (int call = 0; call < 2; ++call)
    GPUPROF_CHECK(machine.Count(CountedCopy, keep), LoadSectors("copy") == kSectorsOfCopy);
  CHECK(standin::Calls("cuptiRangeProfilerEnable") == 1);
  CHECK_FALSE(standin::TakeCounters(0, &machine));
  CHECK_HAS(experimental::Detach(), "has kept the GPU's counters");
  CHECK(StateOf(Profile([] {}, Options().SetHotLines(true)), Source::kHotLines) == "unavailable");

  const auto twice = [] {
    CountedCopy();
    CountedCopy();
  };
  GPUPROF_CHECK(machine.Count(twice, keep), LoadSectors("copy") == 2 * kSectorsOfCopy);
  GPUPROF_CHECK(machine.Count(CountedCopy), LoadSectors("copy") == kSectorsOfCopy);
  CHECK(standin::Calls("cuptiRangeProfilerEnable") == 2);
}

TEST_CASE("counters reach the output file, and the options that capture a part do not apply") {
  CountingMachine machine;
  const Scratch scratch;
  const Options options = Options().SetOutput("t.gpuprof").SetCapture("range:never");
  REQUIRE_OK(machine.Count(CountedCopy, options).status());
  GPUPROF_CHECK(MustLoad("t.gpuprof"), LoadSectors("copy") == kSectorsOfCopy);
}

}  // namespace
}  // namespace gpuprof::testing
