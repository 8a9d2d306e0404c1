// The example in examples/solver raises no false alarm, and catches each of its regressions.

#include <string>
#include <utility>
#include <vector>

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

constexpr char kSolverTraceTest[] = "--gtest_filter=*AtWork";
constexpr char kSolverTimingTest[] = "--gtest_filter=*Copies";

Finished RunSolver(const std::string& plant, const char* tests) {
  return Run({"GPUPROF_REQUIRE_GPU=1", "GPUPROF_BASELINE_DIR=" + Built("bin"), "PLANT=" + plant,
              Built("bin/example_solver"), tests});
}

// Each plant, with the checks that it must fail.
using SolverPlants = std::vector<std::pair<const char*, std::vector<std::string>>>;

void CheckSolverCatches(const SolverPlants& plants, const char* tests) {
  for (const auto& [plant, checks] : plants) {
    CAPTURE(plant);
    const Finished run = RunSolver(plant, tests);
    CHECK(run.code == 1);
    for (const std::string& check : checks) CHECK_HAS(run.out, "FAILED: " + check);
  }
}

TEST_CASE("the solver example catches each change in what it does") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  CheckSolverCatches({{"reallocate", {R"(Allocations().Each("step").Skip(1).Count())"}},
                      {"leak", {R"(Allocations().In("step").Unfreed().Count())"}},
                      {"bad-launch", {"ApiCalls().Failed().Count()"}},
                      {"loader-waits", {R"(Syncs().OnThread("loader").Count())"}},
                      {"two-copies", {R"(Copies().EachDuring("step").Count())"}},
                      {"upload-twice", {R"(Copies().Bytes() / Ranges("step").Count())"}},
                      {"extra-sweeps", {"baseline"}},
                      {"under-a-wave", {R"(Kernels("sweep").Waves())"}},
                      {"odd-block", {R"(Kernels("sweep").Threads())"}},
                      {"big-tile", {R"(Kernels("sweep").SharedMemory())"}},
                      {"spill", {R"(Kernels("sweep").LocalMemory())"}}},
                     kSolverTraceTest);
  CHECK_HAS(RunSolver("leak", kSolverTraceTest).out, "(solver.cuh:");
}

TEST_CASE("the solver example passes, and catches each slowdown", "[alone]") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  CHECK_HAS(RunSolver("", "--gtest_filter=*").out, "[  PASSED  ] 2 tests.");
  CheckSolverCatches(
      {{"one-stream", {R"(Copies().In("load").Skip(2).OverlapWith(Kernels()))"}},
       {"host-work", {R"(Ranges("step").Skip(2).GpuBusy())"}},
       {"stall", {R"(Ranges("step").Skip(2).LongestGap())"}},
       {"tiny-copies", {R"(Copies().In("load").Skip(2).Bandwidth())"}},
       {"slow-tail", {R"(Kernels("sweep").PercentileTime(95))"}},
       {"pageable", {"Findings().Count()"}},
       {"strided", {R"(Ranges("smooth").BandwidthUtilization())"}},
       {"few-blocks",
        {R"(Kernels("sweep").Blocks())", R"(Ranges("smooth").Bandwidth())",
         R"(Ranges("smooth").FlopRate())", R"(Ranges("smooth").FlopUtilization())"}}},
      kSolverTraceTest);
  CheckSolverCatches({{"strided", {"TimeRatio()"}}, {"slow-host", {"WallTimeRatio()"}}},
                     kSolverTimingTest);
}

TEST_CASE("the solver example raises no false alarm in 100 runs", "[soak]") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  for (int run = 0; run < 100; ++run)
    CHECK_HAS(RunSolver("", "--gtest_filter=*").out, "[  PASSED  ] 2 tests.");
}

}  // namespace
}  // namespace gpuprof::testing
