// The performance tests of a small solver. After each check stands the regression that it catches:
//
//   PLANT=leak example_solver
#include <gpuprof/gtest.h>

#include "solver.cuh"

using namespace gpuprof::expect;

TEST(Solver, KeepsTheGpuAtWork) {
  GPUPROF_SKIP_WITHOUT_GPU();
  Solver solver(2);
  const auto trace = gpuprof::Profile([&] { solver.Solve(); });
  EXPECT_NEAR(solver.At(12345), 1, 1e-5);

  // These are exact, and the same on every run.
  GPUPROF_CHECK(trace, Allocations().Each("step").Skip(1).Count() == 0);      // reallocate
  GPUPROF_CHECK(trace, Allocations().In("step").Unfreed().Count() == 0);      // leak
  GPUPROF_CHECK(trace, ApiCalls().Failed().Count() == 0);                     // bad-launch
  GPUPROF_CHECK(trace, Syncs().OnThread("loader").Count() == 0);              // loader-waits
  GPUPROF_CHECK(trace, Copies().EachDuring("step").Count() == 1);             // two-copies
  GPUPROF_CHECK(trace, Copies().Bytes() / Ranges("step").Count() == kBytes);  // upload-twice
  GPUPROF_CHECK_BASELINE(trace, "solver");                                    // extra-sweeps

  const auto sweeps = Kernels("sweep");
  GPUPROF_CHECK(trace, sweeps.Blocks() >= 128);          // few-blocks
  GPUPROF_CHECK(trace, sweeps.Waves() >= 2);             // under-a-wave
  GPUPROF_CHECK(trace, sweeps.Threads() == 256);         // odd-block
  GPUPROF_CHECK(trace, sweeps.SharedMemory() <= 1_KiB);  // big-tile
  GPUPROF_CHECK(trace, sweeps.LocalMemory() == 0);       // spill

  // Times vary, so these leave a margin. The first steps load the kernel and fill the queue.
  const auto steps = Ranges("step").Skip(2);
  const auto uploads = Copies().In("load").Skip(2);
  GPUPROF_CHECK(trace, uploads.OverlapWith(Kernels()) >= 0.8);                 // one-stream
  GPUPROF_CHECK(trace, steps.GpuBusy() >= 0.9);                                // host-work
  GPUPROF_CHECK(trace, steps.LongestGap() <= 20ms);                            // stall
  GPUPROF_CHECK(trace, uploads.Bandwidth() >= 8_GBps);                         // tiny-copies
  GPUPROF_CHECK(trace, sweeps.PercentileTime(95) / sweeps.MedianTime() <= 2);  // slow-tail
  GPUPROF_CHECK(trace, Findings().Count() == 0);                               // pageable

  // From what the range declares, with no hardware counter.
  const auto smooth = Ranges("smooth");
  GPUPROF_CHECK(trace, smooth.Bandwidth() >= 200_GBps);        // few-blocks
  GPUPROF_CHECK(trace, smooth.FlopRate() >= 50_GFLOPS);        // few-blocks
  GPUPROF_CHECK(trace, smooth.BandwidthUtilization() >= 0.4);  // strided
  GPUPROF_CHECK(trace, smooth.FlopUtilization() >= 0.002);     // few-blocks
}

// A sweep moves half as much again as a copy of the state.
TEST(Solver, SweepsNearlyAsFastAsItCopies) {
  GPUPROF_SKIP_WITHOUT_GPU();
  Solver solver(2);
  solver.Smooth(2);
  const auto timing = gpuprof::Compare([&] { solver.Smooth(16); }, [&] { solver.CopyState(16); },
                                       gpuprof::TimingPlan{15, 2});
  GPUPROF_CHECK(timing, TimeRatio() <= 3);      // strided
  GPUPROF_CHECK(timing, WallTimeRatio() <= 3);  // slow-host
}
