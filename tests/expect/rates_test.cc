// The rates of declared work, in checks and in their table.

#include <cstdint>
#include <utility>

#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

// For the range that was added last.
void DeclareSynthetic(Synthetic& t, std::uint64_t bytes, std::uint64_t flops) {
  const impl::Row range = t.entries.back().row;
  for (const auto& [type, amount] :
       {std::pair(impl::kDeclaredBytes, bytes), std::pair(impl::kDeclaredFlops, flops)}) {
    impl::Shape shape;
    shape.type = type;
    t.entries.push_back(
        {impl::Kind::kDeclaredWork, shape, {range.start, range.start, 0, range.id, amount}, ""});
  }
}

// A device of 2,000 GB/s and 132 * 128 * 2 GFLOP/s. The first instance's kernels are busy for
// 1,000 ns between them, and the second's for 3,000.
Synthetic TwoTriads() {
  Synthetic t;
  t.process.devices[0].memory_bytes_per_second = 2'000'000'000'000;
  t.process.devices[0].clock_hz = 1'000'000'000;
  t.Range("triad", 0, 900);
  DeclareSynthetic(t, 1'500'000, 16'896'000);
  t.Kernel("a", 10, 1000, 1600);
  t.Kernel("b", 30, 1400, 2000);
  t.Range("triad", 1000, 1900);
  DeclareSynthetic(t, 1'500'000, 16'896'000);
  t.Kernel("a", 1010, 3000, 6000);
  t.Kernel("outside", 2500, 6000, 9000);
  return t;
}

TEST_CASE("declared work is divided by the busy time of the range's own work") {
  Synthetic t = TwoTriads();
  const auto triad = Ranges("triad");
  const auto cell = [&](const char* header) {
    return At(MustTabulate(t.Build(), "range_rates"), "triad", header);
  };
  GPUPROF_CHECK(t.Build(), triad.Bandwidth() == 750_GBps && triad.FlopRate() == 8448_GFLOPS &&
                               triad.Skip(1).Bandwidth() == 500_GBps);
  GPUPROF_CHECK(t.Build(),
                triad.BandwidthUtilization() > 0.3749 && triad.BandwidthUtilization() < 0.3751);
  GPUPROF_CHECK(t.Build(), triad.FlopUtilization() > 0.2499 && triad.FlopUtilization() < 0.2501);
  CHECK_HAS(Check(t.Build(), triad.Each("triad").Bandwidth() >= 600_GBps),
            "measured: 500 GB/s in the worst instance");
  CHECK(Render(MustTabulate(t.Build(), "range_rates"), {Format::kCsv}) ==
        "Range,Instances,GPU Time (ns),Bytes (B),GB/s,Of Peak Bandwidth (%),FLOPs,GFLOP/s,"
        "Of FP32 Peak (%)\ntriad,2,4000,3000000,750.0,37.5,33792000,8448.0,25.0\n");
  CHECK(At(MustTabulate(t.Build(), "range_rates", Filter().Kernel("b")), "triad", "GB/s") ==
        "750.0");

  SECTION("the summary has the table") { CHECK_HAS(Summary(t.Build()), "8,448"); }
  SECTION("an unknown peak leaves the rate") {
    t.process.devices[0].memory_bytes_per_second = 0;
    CHECK(Outcome(t.Build(), triad.BandwidthUtilization() <= 1) == "inconclusive");
    CHECK(cell("Of Peak Bandwidth (%)").empty());
    CHECK(cell("GB/s") == "750.0");
  }
  SECTION("work that may be the range's may lower it") {
    t.Kernel("loose", 1100, 10000, 12000, 2);
    GPUPROF_CHECK(t.Build(), triad.Bandwidth() >= 500_GBps);
    CHECK(Outcome(t.Build(), triad.Bandwidth() >= 600_GBps) == "inconclusive");
    CHECK(cell("GB/s").empty());
  }
  SECTION("missing work does not raise it") {
    t.window.gaps.push_back({impl::Bit(Source::kKernels), CoverageState::kPartial, "Lost."});
    CHECK(Outcome(t.Build(), triad.Bandwidth() >= 1_GBps) == "inconclusive");
    CHECK(cell("GB/s").empty());
  }
  SECTION("an instance that declares nothing does not count as 0") {
    t.Range("triad", 3000, 3900);
    t.Kernel("a", 3010, 10000, 11000);
    CHECK_HAS(Check(t.Build(), triad.Bandwidth() >= 1_GBps), "Call DeclareBytes");
    CHECK(cell("GB/s") == "750.0");
  }
}

}  // namespace
}  // namespace gpuprof::testing
