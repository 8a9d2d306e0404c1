#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

// The figures are those of cudaOccupancyMaxActiveBlocksPerMultiprocessor and
// cudaOccupancyMaxActiveClusters on an H100, which has 132 SMs of 64 warps.
TEST_CASE("occupancy is CUDA's answer, or unknown where the recorder could not ask") {
  Synthetic t;
  t.process.producer = "gpuprof 1.1.0";
  const auto launch = [&](const char* name, std::uint32_t threads, std::uint32_t resident) {
    impl::Shape& shape = t.Kernel(name, 100, 200, 300).shape;
    shape.block_x = threads;
    shape.resident_blocks = resident;
  };
  launch("usual", 256, 8 * 132);
  launch("barriers", 128, 4 * 132);
  launch("clustered", 64, 124 * 8);
  launch("unasked", 256, 0);
  const Trace trace = t.Build();
  const Table table = MustTabulate(trace, "kern_occupancy");
  CHECK(At(table, "usual", "Occupancy (%)") == "100.0");
  CHECK(At(table, "barriers", "Occupancy (%)") == "25.0");
  CHECK(At(table, "barriers", "Blocks/SM") == "4");
  CHECK(At(table, "barriers", "Limited By") == "barriers, carve-out or clusters");
  CHECK(At(table, "clustered", "Blocks/SM") == "7.5");
  CHECK(At(table, "unasked", "Occupancy (%)").empty());
  CHECK_HAS(table, "CUDA could not be asked");
  CHECK_LACKS(table, "upper bound");
  GPUPROF_CHECK(trace, Kernels("barriers").Occupancy() == 0.25);
  CHECK(Outcome(trace, Kernels("u*").Occupancy() >= 0.5) == "inconclusive");
  CHECK(Outcome(trace, Kernels().Occupancy() >= 0.5) == "failed");
}

TEST_CASE("a computed occupancy says that it is an upper bound") {
  Synthetic t;
  t.process.producer = GENERATE("gpuprof 1.0.0", "nsys 2025.3.2.0");
  t.Kernel("usual", 100, 200, 300);
  const Table table = MustTabulate(t.Build(), "kern_occupancy");
  CHECK(At(table, "usual", "Occupancy (%)") == "100.0");
  CHECK_HAS(table, "upper bound");
  CHECK_HAS(Check(t.Build(), Kernels().Occupancy() >= 0.5), "upper bound");
}

}  // namespace
}  // namespace gpuprof::testing
