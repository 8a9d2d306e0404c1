// Real traces in format 1, from an H100. Every later release must read them, and print these
// tables.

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
