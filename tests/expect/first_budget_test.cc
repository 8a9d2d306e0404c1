#include <string>

#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

// The first step allocates and has one kernel more.
Synthetic StepsAfterWarmUp(const std::string& name = "step", int kernels = 2) {
  Synthetic t;
  t.Allocate(0x1000, 1 << 20, 1010);
  t.Kernel("warm", 1030, 1040, 1050);
  for (std::int64_t at = 1000; at <= 3000; at += 1000) {
    t.Range(name, at, at + 900);
    t.Copy(1, 4096, at + 60, at + 80, at + 90).shape.source_memory = 2;
    for (int i = 1; i <= kernels; ++i)
      t.Kernel("k", at + 100 * i, at + 100 * i + 20, at + 100 * i + 30);
  }
  return t;
}

TEST_CASE("a first budget holds for its trace, and catches one more launch") {
  const Scratch scratch;
  const std::string name = GENERATE("step", "a*\\\"b\n");
  Save(StepsAfterWarmUp(name), "t.gpuprof");
  Save(StepsAfterWarmUp(name, 1), "fewer.gpuprof");
  Save(StepsAfterWarmUp(name, 3), "more.gpuprof");
  CHECK(Gpuprof({"check", "t.gpuprof", "--write-budget", "b"}).code == 0);
  const std::string budget = ReadFile("b");
  for (const char* line :
       {"\nKernels().Count() <= 7\n", "\nCopies(kHostToDevice).Bytes() <= 12_KiB\n",
        "\nMemsets().Count() == 0\n", "\nAllocations().PeakMemory() <= 1_MiB\n"})
    CHECK_HAS(budget, line);
  if (name == "step") CHECK_HAS(budget, "\nKernels().Each(\"step\").Count() <= 3\n");
  CHECK(Gpuprof({"check", "t.gpuprof", "--budget", "b"}).code == 0);
  CHECK(Gpuprof({"check", "fewer.gpuprof", "--budget", "b"}).code == 0);
  CHECK(Gpuprof({"check", "more.gpuprof", "--budget", "b"}).code == 1);

  CHECK(Gpuprof({"check", "more.gpuprof", "--write-budget", "b"}).code == 2);
  CHECK(ReadFile("b") == budget);
}

TEST_CASE("a first budget takes the range flags, and nothing that is in doubt") {
  const Scratch scratch;
  Synthetic t = StepsAfterWarmUp();
  Save(t, "t.gpuprof");
  const std::string warm =
      Gpuprof({"check", "t.gpuprof", "--write-budget", "-", "--range", "step", "--skip", "1"}).out;
  CHECK_HAS(warm, "\nAllocations().Each(\"step\").Skip(1).Count() == 0\n");

  t.window.gaps.push_back({impl::Bit(Source::kAllocations), CoverageState::kPartial, "Lost.", ""});
  Save(t, "t.gpuprof");
  const std::string partly = Gpuprof({"check", "t.gpuprof", "--write-budget", "-"}).out;
  CHECK_HAS(partly, "\n# Allocations().Count() is not known exactly.");
  CHECK_LACKS(partly, "\nAllocations()");

  t.window.gaps.push_back({impl::Bit(Source::kKernels), CoverageState::kPartial, "Lost.", ""});
  Save(t, "t.gpuprof");
  CHECK(Gpuprof({"check", "t.gpuprof", "--write-budget", "b"}).code == 3);
  CHECK(scratch.Files() == std::vector<std::string>{"t.gpuprof"});
}

}  // namespace
}  // namespace gpuprof::testing
