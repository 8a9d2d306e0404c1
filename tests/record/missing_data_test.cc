// Whatever goes wrong, an empty trace must not look like an idle GPU.

#include <dlfcn.h>

#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

void CheckNamesTheCause(const Trace& trace, const std::string& cause) {
  CHECK_HAS(trace.status(), cause);
  CHECK_FALSE(trace.status().remedy().empty());
  CHECK(StateOf(trace, Source::kKernels) == "unavailable");
  for (const Table& table : Summary(trace).tables)
    CHECK_HAS(Render(table, {Format::kColumn, {}, 0}), cause);
  CHECK(Outcome(trace, Kernels().Count() <= 100) == "inconclusive");
}

TEST_CASE("each set-up call fails in turn, and a later Start still works") {
  UseStandin();
  for (const char* call :
       {"cuptiGetVersion", "cuptiSubscribe", "cuptiGetTimestamp", "cuptiSetThreadIdType",
        "cuptiEnableCallback", "cuptiActivityRegisterCallbacks", "cuptiActivityEnable"}) {
    standin::Fail(call, 35);
    const Status started = Start();
    Launch(1);
    CHECK_HAS(started, std::string(call) + " returned");
    CHECK_HAS(started.remedy(), "root");
    CheckNamesTheCause(Stop(), started.cause());
    standin::Fail(call, 0);
  }
  GPUPROF_CHECK(Profile([] { Launch(2); }), Kernels().Count() == 2);
}

TEST_CASE("a failed Start leaves its cause in the output file") {
  UseStandin();
  const Scratch scratch;
  standin::Fail("cuptiActivityEnable", 2);
  Profile([] {}, Options().SetOutput("t"));
  CHECK_HAS(CoverageOf(MustLoad("t")).Of(Source::kKernels), "does not know this GPU");
  CHECK_HAS(CoverageOf(MustLoad("t")).Of(Source::kKernels), "CUPTI 13.0.1 at");
}

TEST_CASE("ten launches without GPU records") {
  UseStandin();
  standin::LoseKernels(true);
  const Trace trace = Profile([] { Launch(10); });
  CHECK_HAS(MustTabulate(trace, "cuda_gpu_kern_sum"), "10 launches have no GPU record.");
  CHECK(CoverageOf(trace).Of(Source::kKernels).lost == 10);
  CHECK(Outcome(trace, Kernels().Count() <= 100) == "inconclusive");
}

TEST_CASE("the copy nodes of a graph from before Start are copies of unknown size, not kernels") {
  UseStandin();
  const Trace trace = Profile([] {
    for (const char* name : {"memset_kernel", "memcpy32_post", "memcpy_post",
                             "memcpyDtoD2D_aligned_smalldiffpitch", "memset32"})
      standin::Launch({name, 1, false, 1});
    standin::Launch({"memcpy32_of_the_users"});
  });
  GPUPROF_CHECK(trace, Kernels().Count() == 2 && Copies().Count() == 3 && Memsets().Count() == 1);
  CHECK(Outcome(trace, Copies().Bytes() == 0) == "inconclusive");
  CHECK(Outcome(trace, Copies(kHostToDevice).Count() == 0) == "inconclusive");
  CHECK(At(MustTabulate(trace, "cuda_gpu_mem_size_sum"), "[CUDA memset]", "Total (MB)").empty());
}

TEST_CASE("Start and Stop in mid-capture is neither work nor loss") {
  UseStandin();
  GPUPROF_CHECK(Profile(standin::CapturedLaunch), Kernels().Count() == 0);
}

TEST_CASE(
    "dropped records, unknown kinds, a failed flush and a fatal error each make a trace partial") {
  UseStandin();
  const auto check = [](const std::function<void()>& fault, const char* cause) {
    const Trace trace = Profile([&] {
      Launch(1);
      fault();
    });
    CHECK(StateOf(trace, Source::kKernels) == "partial");
    CHECK_HAS(CoverageOf(trace).Of(Source::kKernels), cause);
  };
  check([] { standin::ReportDropped(12); }, "12 records");
  check([] { standin::UnknownRecord(200); }, "a kind that gpuprof does not know");
  check([] { standin::UnknownRecord(1000); }, "could not read one of its buffers");
  check([] { standin::Fail("cuptiActivityFlushAll", 999); }, "cuptiActivityFlushAll returned");
  standin::Fail("cuptiActivityFlushAll", 0);
  GPUPROF_CHECK(Profile([] { Launch(2); }), Kernels().Count() == 2);
  check([] { standin::FatalError("device lost"); }, "device lost");
  const int calls = standin::CuptiCalls();
  CHECK_HAS(Start(), "device lost");
  CHECK(standin::CuptiCalls() == calls);
}

TEST_CASE("a stepped wall clock filters nothing out, and makes attribution partial") {
  UseStandin();
  const Trace trace = Profile([] {
    const Range range("range");
    Launch(2);
    StepWallClock(-3600);
    Launch(3);
  });
  GPUPROF_CHECK(trace, Kernels().Count() == 5);
  CHECK_HAS(CoverageOf(trace).Of(Source::kAttribution), "wall clock was stepped");
  CHECK(Outcome(trace, Kernels().In("range").Count() <= 2) == "inconclusive");
}

TEST_CASE("another client keeps CUPTI, and is named") {
  UseStandin();
  standin::SubscribeAs("their profiler");
  CheckNamesTheCause(Profile([] {}), "Another profiler holds CUPTI: their profiler.");
  CHECK(standin::CuptiCalls() ==
        standin::Calls("cuptiGetVersion") + standin::Calls("cuptiSubscribe"));
}

TEST_CASE("with no driver, the program runs on and is told what to do") {
  if (dlopen("libcuda.so.1", RTLD_LAZY) != nullptr) SKIP_TEST("this machine has a driver");
  CheckNamesTheCause(Profile([] { const Range range("unharmed"); }), "No NVIDIA driver was found");
  CHECK(Diagnose().status.code() == StatusCode::kNoDriver);
}

TEST_CASE("a stub or an old driver is refused before any CUPTI call") {
  UseStandin({13000, 130001, true});
  CheckNamesTheCause(Profile([] {}), "is the toolkit's stub");
  standin::Install({11080});
  CheckNamesTheCause(Profile([] {}), "supports CUDA 11.8");
  CHECK(standin::CuptiCalls() == 0);
}

TEST_CASE("when nothing can be recorded, a source that was asked for is unavailable, not off") {
  UseStandin({11080});
  const Scratch scratch;
  const Trace returned = Profile([] {}, Options().SetGpuMetrics().SetOutput("t.gpuprof"));
  for (const Trace& trace : {returned, MustLoad("t.gpuprof")}) {
    CHECK(StateOf(trace, Source::kGpuMetrics) == "unavailable");
    CHECK(StateOf(trace, Source::kHotLines) == "off");
  }
}

TEST_CASE("a CUPTI that is too new or too old is refused with the versions and the path") {
  UseStandin({12040, 19}, false);
  const auto refusal = [](const std::string& path) {
    return Profile([] {}, Options().SetCuptiPath(path));
  };
  const std::string newer = standin::Folder("13") + "/libcupti.so.13";
  CheckNamesTheCause(refusal(newer), "CUPTI 13 at \"" + newer + "\" does not fit");
  CHECK_HAS(refusal(newer).status(), "CUDA 12.4");
  CHECK_HAS(refusal(standin::Folder("11") + "/libcupti.so").status(), "CUPTI 11 at");
  CHECK(standin::CuptiCalls() == 0);
  CHECK_HAS(refusal(standin::Folder("12") + "/libcupti.so.12").status(), "CUPTI 12.0 at");
  CHECK_HAS(refusal("/no/libcupti.so").status(), "could not be loaded");
  CHECK_HAS(refusal("libm.so.6").status(), "is not a CUPTI library");
}

TEST_CASE("the search finds the CUPTI that fits the driver") {
  UseStandin({12040, 22}, false);
  setenv(
      "LD_LIBRARY_PATH",
      (standin::Folder("13") + ":" + standin::Folder("11") + ":" + standin::Folder("12")).c_str(),
      1);
  CHECK_HAS(Diagnose(), standin::Folder("11"));
  CHECK(standin::Calls("cuptiSubscribe") == 0);
  const Trace trace = Profile([] { Launch(1); });
  GPUPROF_CHECK(trace, Kernels().Count() == 1);
  CHECK_HAS(Summary(trace), "CUPTI 12.4, driver for CUDA 12.4");
}

void CheckOnlyUmIsMissing(const char* state, const char* reason) {
  const Trace trace = Profile([] { Launch(1); });
  GPUPROF_CHECK(trace, Kernels().Count() == 1);
  CHECK(StateOf(trace, Source::kUmHostToDevice) == state);
  CHECK_HAS(Render(Summary(trace), {Format::kColumn, {}, 0}), reason);
  CHECK(Outcome(trace, Migrations().Bytes() == 0) == "inconclusive");
}

TEST_CASE("each Unified Memory error leaves kernels traced") {
  UseStandin();
  for (const auto& [code, reason] : {std::pair(1, "CUPTI failed"),
                                     {15, "could not attach"},
                                     {28, "This platform has no"},
                                     {29, "This GPU has no"},
                                     {30, "peer access"},
                                     {31, "MPS"},
                                     {35, "may not profile"}}) {
    standin::Fail("cuptiActivityConfigureUnifiedMemoryCounter", code);
    CheckOnlyUmIsMissing("unavailable", reason);
  }
}

TEST_CASE("without concurrent managed access, Unified Memory is unavailable") {
  UseStandin({13000, 130001, false, false});
  CheckOnlyUmIsMissing("unavailable", "WSL2");
}

TEST_CASE("on a coherent system, Unified Memory says what it cannot see") {
  UseStandin({13000, 130001, false, true, true});
  CheckOnlyUmIsMissing("partial", "Grace Hopper");
}

TEST_CASE("one counter that cannot be had does not cost the others") {
  UseStandin({13000, 130001, false, true, false, 8});
  const Trace trace = Profile([] { standin::UnifiedMemory(1, 0x1000, 4096); });
  GPUPROF_CHECK(trace, Migrations(kHostToDevice).Bytes() == 4096);
  CHECK(StateOf(trace, Source::kUmDeviceToDevice) == "unavailable");
}

}  // namespace
}  // namespace gpuprof::testing
