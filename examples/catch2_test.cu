// Performance assertions in Catch2. model.cuh says how to make each one fail.
#include <gpuprof/catch2.h>

#include "model.cuh"

using namespace gpuprof::expect;

TEST_CASE("a step stays on the GPU") {
  GPUPROF_SKIP_WITHOUT_GPU();
  Model model;
  const auto trace = gpuprof::Profile([&] { model.Step(); });
  GPUPROF_CHECK(trace, Kernels().In("step").Count() == 1);
  GPUPROF_CHECK(trace, Copies(kHostToDevice).In("step").Bytes() == 0);
  GPUPROF_CHECK(trace, Syncs().In("step").Count() == 0);
  GPUPROF_CHECK(trace, Migrations().Of("weights").Bytes() == 0);
}

TEST_CASE("fusing pays") {
  GPUPROF_SKIP_WITHOUT_GPU();
  Model model;
  const auto timing = gpuprof::Compare([&] { model.Fused(); }, [&] { model.Naive(); });
  GPUPROF_CHECK(timing, TimeRatio() <= 0.8);
}
