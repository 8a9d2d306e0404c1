// Which processes a trace shows, and which it lacks.

#include <filesystem>

#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

Synthetic Worker() {
  Synthetic t;
  t.Kernel("k", 100, 200, 300);
  return t;
}

Trace Together(const Synthetic& a, const Synthetic& b, bool b_was_killed = false) {
  std::vector<impl::Segment> segments = a.Segments();
  std::vector<impl::Segment> more = b.Segments();
  if (b_was_killed) more.erase(more.begin() + 1);  // its window
  segments.insert(segments.end(), more.begin(), more.end());
  return impl::Storage::MakeTrace(segments);
}

TEST_CASE(
    "a folder with one rank of eight is inconclusive, even once saved, and the rank's own file is "
    "not") {
  const Scratch scratch;
  Synthetic t = Worker();
  t.process.rank = 3;
  t.process.ranks = 8;
  std::filesystem::create_directory("job");
  REQUIRE_OK(t.Build().Save("job/rank3.gpuprof"));
  GPUPROF_CHECK(MustLoad("job/rank3.gpuprof"), Kernels().Count() == 1);
  REQUIRE_OK(MustLoad("job").Save("merged"));
  for (const char* path : {"job", "merged"}) {
    CHECK(Outcome(MustLoad(path), Kernels().Count() == 1) == "inconclusive");
    CHECK_HAS(CoverageOf(MustLoad(path)).Of(Source::kKernels), "Missing: 0-2, 4-7");
  }
}

TEST_CASE("a process that only loaded the driver is left out beside one that has work") {
  Synthetic worker = Worker();
  Synthetic helper;
  helper.process.pid = 101;
  helper.Call("cuInit", 10);
  helper.Call("cuDeviceGetCount", 30);
  if (GENERATE(false, true)) worker.process.rank = helper.process.rank = 0;
  const Trace trace = Together(worker, helper, GENERATE(false, true));
  GPUPROF_CHECK(trace, Kernels().Count() == 1);
  CHECK(CoverageOf(trace).windows.size() == 1);
  CHECK(CoverageOf(helper.Build()).windows.size() == 1);
}

TEST_CASE("a process that was killed before it wrote anything may have had work") {
  CHECK(Outcome(Together(Worker(), Synthetic(), true), Kernels().Count() == 1) == "inconclusive");
}

TEST_CASE("a process without GPU work stays if it is a rank, failed to record, or did more") {
  Synthetic idle;
  idle.process.pid = 101;
  SECTION("a rank") { idle.process.rank = 0; }
  SECTION("a failure") {
    idle.window.Add({impl::kCuptiSources, CoverageState::kUnavailable, "No CUPTI."});
  }
  SECTION("a launch") { idle.Call("cudaLaunchKernel_v7000", 10); }
  SECTION("a context") { idle.Call("cudaSetDevice_v3020", 10); }
  SECTION("a range") { idle.Range("load", 10, 20); }
  CHECK(CoverageOf(Together(Worker(), idle)).windows.size() == 2);
}

}  // namespace
}  // namespace gpuprof::testing
