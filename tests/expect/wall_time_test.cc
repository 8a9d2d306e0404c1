#include <gpuprof/timing.h>

#include <vector>

#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

Timing TimingWithRatios(double busy, double wall) {
  const auto runs = [](double ns) { return std::vector<double>(20, ns); };
  return {{}, runs(1000 * busy), runs(1000), runs(3000), runs(2000), runs(8000 * wall), runs(8000)};
}

TEST_CASE("a verdict on busy time says so when wall time moved the other way") {
  // Launches that were put into a graph.
  const Timing graph = TimingWithRatios(1.17, 0.5);
  CHECK(Outcome(Check(graph, TimeRatio() <= 0.7)) == "failed");
  for (const Expectation& on_busy : {TimeRatio() <= 0.7, TimeRatio() <= 2, GpuTime() <= 1s})
    CHECK_HAS(Check(graph, on_busy), "Wall time moved the other way: WallTimeRatio() is 0.5");
  GPUPROF_CHECK(graph, WallTimeRatio() == 0.5 && GpuSpanRatio() == 1.5);
  GPUPROF_CHECK(graph, WallTime() == 4us && GpuSpan() == 3us);
  CHECK_LACKS(Check(graph, WallTimeRatio() <= 0.7), "note:");

  CHECK_HAS(Check(TimingWithRatios(0.9, 1.5), TimeRatio() <= 2), "the other way");
  // A wait after every launch.
  CHECK_HAS(Check(TimingWithRatios(1.01, 3), TimeRatio() <= 1.1), "another verdict");
  CHECK_LACKS(Check(TimingWithRatios(0.5, 0.6), TimeRatio() <= 0.7), "note:");
  CHECK_LACKS(Check(TimingWithRatios(1.001, 0.99), TimeRatio() <= 1.05), "note:");
}

TEST_CASE("a time that some run lacks is unknown") {
  Timing timing = TimingWithRatios(1, 1);
  timing.baseline_wall_ns.pop_back();
  CHECK(Outcome(Check(timing, WallTimeRatio() <= 9)) == "inconclusive");
  timing.wall_ns.pop_back();
  CHECK(Outcome(Check(timing, WallTime() <= 1s)) == "inconclusive");
  GPUPROF_CHECK(timing, TimeRatio() == 1);
  timing.baseline_ns.clear();
  CHECK(Outcome(Check(timing, WallTimeRatio() <= 9)) == "error");
}

}  // namespace
}  // namespace gpuprof::testing
