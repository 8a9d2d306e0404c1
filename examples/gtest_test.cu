// Performance assertions in GoogleTest. model.cuh says how to make each one fail.
#include <gpuprof/gtest.h>

#include "model.cuh"

using namespace gpuprof::expect;

TEST(Model, EveryStepStaysOnTheGpu) {
  GPUPROF_SKIP_WITHOUT_GPU();
  Model model;
  const auto trace = gpuprof::Profile([&] {
    for (int i = 0; i < 3; ++i) model.Step();
  });
  GPUPROF_REQUIRE(trace, Ranges("step").Count() == 3);
  GPUPROF_CHECK(trace, Kernels().Each("step").Count() == 1);
  GPUPROF_CHECK(trace, Copies().Count() == 0);
  GPUPROF_CHECK(trace, Syncs().Count() == 0);
  GPUPROF_CHECK(trace, Migrations().Of("weights").Bytes() == 0);
}
