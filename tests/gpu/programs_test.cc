// The command and the examples, as a user runs them.

#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

Trace RunAnnotated(std::vector<std::string> flags) {
  flags.insert(flags.begin(), {"run", "-o", "t.gpuprof", "--overwrite"});
  flags.insert(flags.end(), {"--", Built("bin/example_annotated")});
  const Finished run = Gpuprof(flags);
  INFO(run.err);
  CHECK(run.code == 0);
  CHECK(run.out == "done\n");
  return MustLoad("t.gpuprof");
}

TEST_CASE("doctor traces a kernel, a copy and a migration", "[alone]") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const Finished doctor = Gpuprof({"doctor"});
  CHECK(doctor.code == 0);
  CHECK_LACKS(doctor.out, "Problem");
  CHECK_HAS(doctor.out, "test migration   traced");
}

TEST_CASE("run records a real program that was never linked") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const Scratch scratch;
  GPUPROF_CHECK(RunAnnotated({}), Kernels().In("main").Count() == 31 &&
                                      Kernels("forward").Each("step").Count() == 3 &&
                                      Migrations().Count() == 0);
  GPUPROF_CHECK(RunAnnotated({"--capture", "cuda-profiler-api"}),
                Kernels().Count() == 9 && Ranges("step").Count() == 3);
  GPUPROF_CHECK(RunAnnotated({"--capture", "range:step", "--skip", "1", "--count", "2"}),
                Kernels().Count() == 6 && Kernels().Each("step").Count() == 3);
  GPUPROF_CHECK(RunAnnotated({"--capture", "range:main"}), Kernels().Count() == 31);
  const Trace filtered = RunAnnotated({"--kernel", "warm*"});
  CHECK(CoverageOf(filtered).Of(Source::kKernels).lost == 30);
}

TEST_CASE("under run, a linked program keeps its ranges, labels and migrations") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const Scratch scratch;
  const Finished run =
      Gpuprof({"run", "-o", "t.gpuprof", "--", Built("bin/example_page_faults"), "cpu-then-gpu"});
  INFO(run.out << run.err);
  GPUPROF_CHECK(MustLoad("t.gpuprof"),
                Migrations().Of("cpu-then-gpu").In("cpu-then-gpu").Bytes() == 16_MiB);
}

TEST_CASE("the flight recorder's snapshot holds the last half second, complete", "[alone]") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const Scratch scratch;
  REQUIRE(Run({Built("bin/example_flight_recorder")}).code == 0);
  // A request takes at least 10 ms.
  GPUPROF_CHECK(MustLoad("slow.gpuprof"),
                Kernels("serve").Count() >= 25 && Kernels("serve").Count() <= 50);
}

TEST_CASE("each planted fault fails both test examples with a clear message") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  for (const char* example : {"bin/example_catch2", "bin/example_gtest"}) {
    CHECK(Run({"GPUPROF_REQUIRE_GPU=1", Built(example)}).code == 0);
    for (const auto& [plant, clue] : {std::pair("extra-copy", "cudaMemcpyAsync"),
                                      {"hidden-sync", "cudaDeviceSynchronize"},
                                      {"lost-fusion", "scale"},
                                      {"forgotten-prefetch", "weights, fault"}}) {
      const Finished run = Run({std::string("PLANT=") + plant, Built(example)});
      CHECK(run.code > 0);
      CHECK_HAS(run.out, clue);
      CHECK_LACKS(run.out, "INCONCLUSIVE");
    }
  }
}

}  // namespace
}  // namespace gpuprof::testing
