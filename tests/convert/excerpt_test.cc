// Exports under a filter, and ranges on the GPU's tracks.

#include "lib/convert/export.h"
#include "tests/tools/command_testing.h"

namespace gpuprof::testing {
namespace {

// Three steps in an epoch. The first has a kernel of its own, and the last frees the second's
// block.
Synthetic EpochOfSteps() {
  Synthetic t;
  t.Range("epoch", 500, 5000);
  for (const std::int64_t at : {1000, 2000, 3000}) {
    t.Range("step", at, at + 900);
    t.Kernel(at == 1000 ? "warm" : "gemm", at + 100, at + 10000, at + 10100);
    t.Copy(1, 4096, at + 200, at + 10200, at + 10300);
  }
  t.Allocate(0x10000, 256, 2500);
  t.Free(0x10000, 3500);
  return t;
}

Trace ThroughExcerpt(const Synthetic& whole, const Filter& filter) {
  REQUIRE_OK(impl::ExportTrace(whole.Build(), filter, "part.gpuprof"));
  return MustLoad("part.gpuprof");
}

TEST_CASE("a filtered .gpuprof export holds the selection, and never passes for the whole") {
  const Scratch scratch;
  const Trace part = ThroughExcerpt(EpochOfSteps(), Filter().In("step").Skip(1).Count(1));
  CHECK(ColumnOf(MustTabulate(part, "cuda_gpu_kern_sum"), "Name") ==
        std::vector<std::string>{"gemm"});
  CHECK(At(MustTabulate(part, "nvtx_sum"), ":step", "Instances") == "1");
  GPUPROF_CHECK(part, Copies().In("epoch").In("step").Bytes() >= 4096);
  CHECK(Outcome(part, Kernels("warm").Count() == 0) == "inconclusive");
  CHECK(Outcome(part, Kernels("gemm").Count() == 0) == "failed");
  CHECK(MustTabulate(part, "mem_unfreed").rows.empty());
}

TEST_CASE("a filtered .gpuprof export keeps the trace's gaps, and invents none") {
  const Scratch scratch;
  Synthetic t = EpochOfSteps();
  t.window.sources &= ~impl::kUmSources;
  t.Call("cudaLaunchKernel_v7000", 4000);
  const Trace part = ThroughExcerpt(t, Filter().Kernel("warm"));
  const std::string notes = Render(MustTabulate(part, "cuda_gpu_kern_sum"), {Format::kJson});
  CHECK_HAS(notes, "1 launch has no GPU record");
  CHECK_LACKS(notes, "launches have no GPU record");
  CHECK_HAS(notes, "The export was filtered.");
  CHECK(StateOf(part, Source::kUmCpuFaults) == "off");
}

TEST_CASE("a range that was cut stays cut in a filtered export") {
  const Scratch scratch;
  Synthetic t = EpochOfSteps();
  t.window.keep_all = false;
  t.window.begin_ns = Synthetic::kOrigin + 1050;
  CHECK_HAS(
      Check(ThroughExcerpt(t, Filter().In("step").Count(1)), Kernels().Each("step").Count() == 1),
      "reaches past an edge");
}

TEST_CASE("the viewers get each range on the streams that ran its work") {
  const Scratch scratch;
  Synthetic t = EpochOfSteps();
  t.process.streams = {{7, {}, false, "decode"}};
  REQUIRE_OK(impl::ExportTrace(t.Build(), {}, "all.json"));
  const std::string all = ReadFile("all.json");
  CHECK_HAS(all, "Stream 7 (decode) ranges");
  CHECK_HAS(all, R"("dur":2.300,"cat":"gpu_range","name":"epoch")");
  CHECK_HAS(all, R"("ts":11.000,"dur":0.300,"cat":"gpu_range","name":"step")");
  CHECK_LACKS(all, "ranges, overlap");

  REQUIRE_OK(impl::ExportTrace(t.Build(), Filter().In("step").Skip(1), "part.json"));
  CHECK_HAS(ReadFile("part.json"), R"("ts":12.000,"dur":0.300,"cat":"gpu_range")");
  CHECK_LACKS(ReadFile("part.json"), "\"ts\":11.000");
  CHECK_LACKS(ReadFile("part.json"), "epoch");
}

}  // namespace
}  // namespace gpuprof::testing
