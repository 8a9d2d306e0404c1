// Real traces in format 1, from an H100. Every later release must read them, and print these
// tables.

#include <algorithm>
#include <filesystem>

#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

TEST_CASE("the version-1 traces hold what their programs did") {
  const Trace faults = MustLoad(GPUPROF_TEST_DATA "/../../examples/page_faults.gpuprof");
  GPUPROF_CHECK(faults, Kernels("fill").Count() == 4 && Migrations().Of("*-only").Bytes() == 0 &&
                            Migrations(kDeviceToHost).Of("gpu-then-cpu").Bytes() == 16_MiB);
  GPUPROF_CHECK(faults, Migrations(kHostToDevice).Of("cpu-then-gpu").Bytes() == 16_MiB &&
                            Migrations().Of("cpu-prefetch-gpu").Bytes() == 16_MiB &&
                            GpuPageFaults().Of("cpu-prefetch-gpu").Count() == 0);
  CHECK_HAS(Summary(faults), "Nothing migrated in \"gpu-only\" because only the GPU touched");

  const Trace ping_pong = MustLoad(GPUPROF_TEST_DATA "/v1/ping_pong.gpuprof");
  GPUPROF_CHECK(ping_pong, Kernels("advance").Each("step").Count() == 1 &&
                               Migrations().Of("state").Bytes() == 48_MiB &&
                               Migrations().Of("weights").Bytes() == 4_MiB);
  CHECK(ColumnOf(MustTabulate(ping_pong, "um_ping_pong"), "Allocation") ==
        std::vector<std::string>{"state"});
  CHECK(At(MustTabulate(ping_pong, "um_ping_pong"), "state", "Round Trips") == "6");
}

// Of examples/quickstart.cu.
TEST_CASE("the traces of versions 1.1 to 1.3 hold what their program did") {
  const std::string version = GENERATE("1_1", "1_2", "1_3");
  const Trace trace = MustLoad(GPUPROF_TEST_DATA "/v1/quickstart_" + version + ".gpuprof");
  const std::string stacks = version == "1_1" ? "0" : "10";
  const std::vector<std::string> sites = ColumnOf(MustTabulate(trace, "call_sites"), "Stacks");
  CHECK(std::count(sites.begin(), sites.end(), stacks) > 0);
  GPUPROF_CHECK(trace, Kernels("scale").Count() == 10 && Kernels().Each("step").Count() == 1);
  GPUPROF_CHECK(trace, Copies(kHostToDevice).Bytes() == 4_MiB && Syncs().Count() == 1);
  GPUPROF_CHECK(trace, ApiCalls("cudaLaunchKernel").Count() == 10);
}

// Of the first case in tests/gpu/sampling_test.cc: 3 in every 100 of 400 steps, each with a tiny
// kernel and one that spins for 100 us longer every 100 steps. CUPTI's ids begin again in each.
TEST_CASE("the sampled trace of version 1.3 holds what its program did") {
  const Trace trace = MustLoad(GPUPROF_TEST_DATA "/v1/sampled_1_3.gpuprof");
  GPUPROF_CHECK(trace, Ranges("step").Count() == 12 && Syncs().In("step").Count() == 12);
  GPUPROF_CHECK(trace, Kernels("tiny").Each("step").Count() == 1 && Kernels().Count() == 24);
  CHECK(StateOf(trace, Source::kUmGpuFaults) == "off");
  CHECK(ColumnOf(MustTabulate(trace, "window_sum"), "Afterwards") ==
        std::vector<std::string>(4, "detached"));
  const std::vector<std::string> spins =
      ColumnOf(MustTabulate(trace, "kern_window_sum", Filter().Kernel("spin")), "Max (ns)");
  REQUIRE(spins.size() == 4);
  for (std::size_t window = 0; window < 4; ++window)
    CHECK(std::stoull(spins[window]) / 10'000 == 10 * (window + 1));
}

// Of a generated program. It launched a graph that has only a conditional node twice just before
// Start, behind other work, and its kernels counted 23 runs that were launched in the Session.
TEST_CASE("a body that may have been launched before Start is not counted for sure") {
  const Trace trace = MustLoad(GPUPROF_TEST_DATA "/v1/bodies_before_start_1_1.gpuprof");
  CHECK(Outcome(trace, Kernels().Count() <= 23) == "inconclusive");
}

// nsys printed these from the trace's SQLite export.
TEST_CASE("the version-1 trace gives its expected tables") {
  const Trace trace = MustLoad(GPUPROF_TEST_DATA "/v1/ping_pong.gpuprof");
  int tables = 0;
  for (const auto& file : std::filesystem::directory_iterator(GPUPROF_TEST_DATA "/v1/expected")) {
    CheckSameAsNsys(
        Render(MustTabulate(trace, file.path().stem().string() + ":rows=-1"), {Format::kCsv}),
        ReadFile(file.path()));
    ++tables;
  }
  CHECK(tables >= 12);
}

}  // namespace
}  // namespace gpuprof::testing
