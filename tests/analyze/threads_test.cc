// Ranges and work that involve more than one thread.

#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("a range that ends on another thread may own any thread's work while it is open") {
  Synthetic t;
  t.Range("request", 100, 500).shape.flags = impl::kRangeCrossThread;
  t.Range("worker", 50, 1000, 2);
  t.Kernel("during", 200, 220, 230, 2);
  t.Kernel("after", 600, 620, 630, 2);
  const Trace trace = t.Build();
  CHECK(Outcome(trace, Kernels("during").In("request").Count() == 0) == "inconclusive");
  CHECK(Outcome(trace, Kernels("during").Each("request").Count() == 0) == "inconclusive");
  GPUPROF_CHECK(trace, Kernels("after").In("request").Count() == 0);
}

// Thread 1 runs the forward pass and then waits for thread 2, which has ranges of its own.
Synthetic TrainingStep() {
  Synthetic t;
  t.process.threads = {{2, "pt_autograd_0"}};
  t.Range("forward", 100, 900);
  t.Kernel("fprop", 200, 220, 230);
  t.Range("backward", 1000, 2000);
  t.Range("ConvolutionBackward", 1100, 1300, 2);
  t.Kernel("wgrad", 1200, 1220, 1230, 2);
  t.Kernel("accumulate", 1400, 1420, 1430, 2);
  t.Range("optimizer", 2100, 2900);
  t.Kernel("update", 2200, 2220, 2230);
  return t;
}

TEST_CASE("autograd's work belongs to the ranges of the thread that waits for it") {
  Synthetic t = TrainingStep();
  t.Range("pin_memory", 0, 3000, 3);  // launches nothing, so it waits for no backward pass
  GPUPROF_CHECK(t.Build(), Kernels().In("backward").Count() == 2 &&
                               Kernels().Each("backward").Count() == 2 &&
                               Kernels().In("ConvolutionBackward").Count() == 1 &&
                               Kernels("wgrad").In("pin_memory").Count() == 0 &&
                               Ranges("ConvolutionBackward").In("backward").Count() == 1 &&
                               Kernels().In("optimizer").Count() == 1);
}

TEST_CASE("autograd's work is in doubt if several threads may be waiting for it") {
  Synthetic t = TrainingStep();
  t.Range("other backward", 1000, 2000, 3);
  t.Kernel("fprop", 300, 320, 330, 3);
  const Trace trace = t.Build();
  for (const char* range : {"backward", "other backward"}) {
    CHECK(Outcome(trace, Kernels("wgrad").In(range).Count() == 0) == "inconclusive");
    CHECK(Outcome(trace, Kernels("wgrad").Each(range).Count() == 1) == "inconclusive");
    CHECK(Outcome(trace, Ranges("Conv*").In(range).Count() == 0) == "inconclusive");
  }
  GPUPROF_CHECK(trace, Kernels().In("ConvolutionBackward").Count() == 1 &&
                           Kernels("wgrad").In("optimizer").Count() == 0);
}

TEST_CASE("a long range on autograd's thread does not tie its work to an earlier step") {
  Synthetic t = TrainingStep();
  t.Range("never popped", 1500, 9000, 2);
  t.Range("second backward", 4000, 5000);
  t.Kernel("late", 4200, 4220, 4230, 2);
  GPUPROF_CHECK(t.Build(), Kernels("late").In("backward").Count() == 0);
  CHECK(Outcome(t.Build(), Kernels("late").In("second backward").Count() == 0) == "inconclusive");
}

// 13 steps on one rank. Autograd's thread reduces one bucket in the first, and two in each other.
TEST_CASE(
    "a real data-parallel job has its collectives in the backward pass, and not in NCCL's start") {
  const Trace trace = MustLoad(GPUPROF_TEST_DATA "/v1/ddp_nccl.gpuprof");
  GPUPROF_CHECK(trace, Ranges("NCCL:ncclAllReduce").In("backward").Count() == 25 &&
                           Ranges("step").In("NCCL:ncclCommInitRankConfig").Count() == 0);
}

}  // namespace
}  // namespace gpuprof::testing
