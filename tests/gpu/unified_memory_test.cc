#include "tests/gpu/gpu_testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("the page-fault exercise") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const Scratch scratch;
  std::string summary;
  const auto run = [&](const std::string& name) {
    const Finished finished =
        Run({"GPUPROF_OUTPUT=" + name, Built("bin/example_page_faults"), name});
    REQUIRE(finished.code == 0);
    summary = finished.out;
    return MustLoad(name);
  };
  GPUPROF_CHECK(run("cpu-only"), CpuPageFaults().Count() > 0 && GpuPageFaults().Count() == 0 &&
                                     Migrations().Bytes() == 0);
  GPUPROF_CHECK(run("gpu-only"), GpuPageFaults().Count() > 0 && CpuPageFaults().Count() == 0 &&
                                     Migrations().Bytes() == 0);
  CHECK_HAS(summary, "Nothing migrated because only the GPU touched the pages");
  GPUPROF_CHECK(run("cpu-then-gpu"),
                Migrations(kHostToDevice).Of("cpu-then-gpu").Bytes() == 16777216 &&
                    Migrations().Count() > 64 && Migrations(kDeviceToHost).Bytes() == 0);
  CHECK_HAS(summary, "Prefetch it");
  GPUPROF_CHECK(run("gpu-then-cpu"), Migrations(kDeviceToHost).Bytes() == 16777216 &&
                                         Migrations(kHostToDevice).Bytes() == 0);
  GPUPROF_CHECK(run("cpu-prefetch-gpu"), Migrations(kHostToDevice).Bytes() == 16777216 &&
                                             Migrations().Count() <= 16 &&
                                             GpuPageFaults().Count() == 0);
  CHECK_LACKS(summary, "Findings");
}

TEST_CASE("the ping-pong example blames one array, one kernel and one host function") {
  SKIP_WITHOUT_GPU_UNTOUCHED();
  const Scratch scratch;
  REQUIRE(Run({Built("bin/example_ping_pong")}).code == 0);
  const Trace trace = MustLoad("ping_pong.gpuprof");
  GPUPROF_CHECK(trace, Migrations(kHostToDevice).Of("state").Each("step").Bytes() == 4_MiB);
  GPUPROF_CHECK(trace, Migrations(kDeviceToHost).Of("state").Each("check").Bytes() == 4_MiB);
  GPUPROF_CHECK(trace, Migrations().Of("weights").Bytes() == 4_MiB);
  const auto lines =
      ParseCsv(Gpuprof({"stats", "ping_pong.gpuprof", "-r", "um_ping_pong:base", "-f", "csv"}).out);
  REQUIRE(lines.size() == 2);
  CHECK(lines[1][0] == "state");
  CHECK(lines[1][1] == "6");
  CHECK(lines[1][5] == "advance");
  CHECK_HAS(lines[1][6], "Residual");
  CHECK_HAS(lines[1][6], "ping_pong.cu:2");
}

TEST_CASE("each window has only its own migrations, of memory from before it") {
  GPUPROF_SKIP_WITHOUT_GPU();
  constexpr std::size_t kCount = 1 << 20;
  int* data = Managed(4 * kCount);
  for (int window = 0; window < 3; ++window) {
    TouchOnCpu(data, kCount);
    const Trace trace = Profile([&] { Fill(data, kCount); });
    GPUPROF_CHECK(trace, Migrations(kHostToDevice).Bytes() == 4_MiB &&
                             Migrations(kDeviceToHost).Bytes() == 0 &&
                             CpuPageFaults().Count() == 0);
    CHECK(At(MustTabulate(trace, "um_alloc_sum"), "(memory from before Start)", "HtoD (B)") ==
          "4194304");
    CHECK(At(MustTabulate(trace, "um_kern_sum:base"), "fill", "HtoD (B)") == "4194304");
  }
  const Trace off = Profile([&] { TouchOnCpu(data, kCount); }, Options().SetUnifiedMemory(false));
  CHECK(StateOf(off, Source::kUmDeviceToHost) == "off");
  CHECK(MustTabulate(off, "um_event_sum").rows.empty());
}

TEST_CASE("managed memory that is allocated between two Sessions is seen by the second") {
  GPUPROF_SKIP_WITHOUT_GPU();
  GPUPROF_CHECK(Profile([] { Tiny(); }), Migrations().Count() == 0);
  int* data = Managed(1 << 20);
  TouchOnCpu(data, 1 << 18);
  GPUPROF_CHECK(Profile([&] { Fill(data, 1 << 18); }), Migrations().Bytes() == 1_MiB);
}

TEST_CASE(
    "a first Start with managed memory in use leaves a capture valid, and allocates nothing that "
    "shows") {
  GPUPROF_SKIP_WITHOUT_GPU();
  Managed(4096);
  cudaStream_t stream = NewStream();
  CUDA_OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
  GPUPROF_CHECK(Profile([&] { Tiny(stream); }), Allocations().Count() == 0);
  cudaGraph_t graph = nullptr;
  CUDA_OK(cudaStreamEndCapture(stream, &graph));
}

TEST_CASE("an allocation without a label is named after its call site") {
  GPUPROF_SKIP_WITHOUT_GPU();
  const Scratch scratch;
  REQUIRE_OK(Profile([] { Fill(Managed(4096), 1024); }).Save("t.gpuprof"));
  CHECK_HAS(Gpuprof({"stats", "t.gpuprof", "-r", "um_alloc_sum", "-f", "csv"}).out,
            "cudaMallocManaged in gpuprof::testing::Managed");
}

}  // namespace
}  // namespace gpuprof::testing
