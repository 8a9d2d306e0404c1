// The measures of time and of launches, on traces whose values can be read off.

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "lib/analyze/cover.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

void LoseSomeRecords(Synthetic& t, Source source) {
  t.window.gaps.push_back({impl::Bit(source), CoverageState::kPartial, "Some were dropped."});
}

TEST_CASE("a cover agrees with counting instant by instant") {
  std::mt19937 random(1);
  for (int round = 0; round < 200; ++round) {
    impl::Cover cover;
    std::vector<bool> covered(400);
    const auto step = [&] { return static_cast<std::int64_t>(random() % 40); };
    for (std::int64_t start = step(); start < 300; start += step()) {
      const auto end = static_cast<std::int64_t>(start + 1 + random() % 20);
      cover.Add(start, end);
      std::fill(covered.begin() + start, covered.begin() + end, true);
    }
    const auto from = static_cast<std::int64_t>(random() % 200);
    const auto to = static_cast<std::int64_t>(from + random() % 200);
    std::int64_t hole = 0;
    std::int64_t longest = 0;
    for (auto at = covered.begin() + from; at != covered.begin() + to; ++at) {
      hole = *at ? 0 : hole + 1;
      longest = std::max(longest, hole);
    }
    REQUIRE(cover.Within({from, to}) ==
            std::count(covered.begin() + from, covered.begin() + to, true));
    REQUIRE(cover.LongestHole({from, to}).length() == longest);
  }
}

// Of 400 ns of copies, 100 and 50 lie under kernels. The two kernels share 20 ns.
Synthetic HalfHiddenCopies() {
  Synthetic t;
  t.Range("step", 0, 900);
  t.Kernel("first", 10, 1000, 1220);
  t.Kernel("second", 30, 1200, 1350);
  t.Copy(1, 1000, 50, 1100, 1200);
  t.Copy(2, 6000, 70, 1300, 1600);
  return t;
}

TEST_CASE("overlap is the share of the records' own time") {
  Synthetic t = HalfHiddenCopies();
  const Trace trace = t.Build();
  GPUPROF_CHECK(trace, Copies().OverlapWith(Kernels()) == 0.375);
  GPUPROF_CHECK(trace, Copies(kHostToDevice).Each("step").OverlapWith(Kernels()) == 1.0);
  GPUPROF_CHECK(trace, Copies().OverlapWith(Kernels("second")) == 0.125);
  GPUPROF_CHECK(trace, Kernels("second").OverlapWith(Kernels()) == 20 / 150.0);
  CHECK(Outcome(trace, Memsets().OverlapWith(Kernels()) >= 0.8) == "inconclusive");
  CHECK(Outcome(trace, Copies().OverlapWith(Kernels()) >= 80) == "error");
  CHECK(Outcome(trace, Copies().OverlapWith(Kernels().Each("step")) >= 0.8) == "error");
  CHECK(Outcome(trace, Copies().OverlapWith(Kernels().In("stpe")) >= 0.8) == "error");
  const Verdict serial = Check(trace, Copies().OverlapWith(Kernels()) >= 0.8);
  CHECK(serial.failed());
  CHECK_HAS(serial, "Device-to-Host");
  CHECK_LACKS(serial, "Host-to-Device");

  SECTION("missing kernels can only raise it") {
    LoseSomeRecords(t, Source::kKernels);
    GPUPROF_CHECK(t.Build(), Copies().OverlapWith(Kernels()) >= 0.375);
    const Verdict verdict = Check(t.Build(), Copies().OverlapWith(Kernels()) >= 0.8);
    CHECK(verdict.inconclusive());
    CHECK_HAS(verdict, "Some were dropped.");
  }
  SECTION("missing copies can move it either way") {
    LoseSomeRecords(t, Source::kCopies);
    CHECK(Outcome(t.Build(), Copies().OverlapWith(Kernels()) >= 0.1) == "inconclusive");
  }
  SECTION("a kernel that may be the range's widens it") {
    t.Kernel("loose", 90, 1400, 1500, 2);
    const auto share = Copies().OverlapWith(Kernels().In("step"));
    GPUPROF_CHECK(t.Build(), share >= 0.375 && share <= 0.625);
    CHECK(Outcome(t.Build(), share <= 0.6) == "inconclusive");
  }
}

// The first step waits for its kernel. The second ends at once, and its work 1,000 ns after it
// began.
Synthetic TwoBusySteps() {
  Synthetic t;
  t.Range("step", 1000, 2000);
  t.Kernel("short", 1010, 1300, 1800);
  t.Range("step", 5000, 5050);
  t.Kernel("long", 5010, 5100, 6000);
  return t;
}

TEST_CASE("GPU busy time counts until a range's work has ended") {
  Synthetic t = TwoBusySteps();
  const Trace trace = t.Build();
  GPUPROF_CHECK(trace, Ranges("step").GpuBusy() == 0.7 && Ranges("step").Skip(1).GpuBusy() == 0.9);
  GPUPROF_CHECK(
      trace, Ranges("step").LongestGap() == 300ns && Ranges("step").Skip(1).LongestGap() == 100ns);
  GPUPROF_CHECK(trace, Ranges("step").OnDevice(1).GpuBusy() == 0.0);
  const Verdict each = Check(trace, Ranges("step").Each("step").GpuBusy() >= 0.6);
  CHECK(each.failed());
  CHECK_HAS(each, "measured: 0.5 in the worst instance");
  CHECK_HAS(each, "The GPU was idle for 300 ns from 1 us in \"step\", before \"short\".");
  CHECK(Outcome(trace, Kernels().GpuBusy() >= 0.9) == "error");
  CHECK(Outcome(trace, Ranges("stpe").GpuBusy() >= 0.9) == "inconclusive");

  SECTION("a pause that two ranges share is named once") {
    t.Range("step", 5060, 5090);
    t.Kernel("later", 5070, 9000, 9100);
    t.Range("step", 5200, 5300);
    t.Kernel("last", 5210, 9100, 9200);
    const std::string text = Text(Check(t.Build(), Ranges("step").LongestGap() <= 1us));
    CHECK_HAS(text, "idle for 3 us");
    CHECK(text.find("idle for 3 us") == text.rfind("idle for 3 us"));
  }
  SECTION("work from outside the range keeps the GPU busy too") {
    t.Copy(1, 4, 500, 900, 1200);
    GPUPROF_CHECK(t.Build(), Ranges("step").GpuBusy() == 0.8);
  }
  SECTION("work that may be the range's may make it last longer") {
    t.Kernel("loose", 5030, 6500, 7000, 2);
    const auto busy = Ranges("step").Skip(1).GpuBusy();
    GPUPROF_CHECK(t.Build(), busy >= 0.6 && busy <= 0.94);
    CHECK(Outcome(t.Build(), busy >= 0.8) == "inconclusive");
    CHECK(Outcome(t.Build(), Ranges("step").LongestGap() <= 400ns) == "inconclusive");
  }
  SECTION("missing work is not idle time") {
    LoseSomeRecords(t, Source::kMemsets);
    CHECK(Outcome(t.Build(), Ranges("step").GpuBusy() >= 0.9) == "inconclusive");
    CHECK(Outcome(t.Build(), Ranges("step").LongestGap() <= 10ns) == "inconclusive");
  }
}

TEST_CASE("the longest gap lies between the selected records") {
  Synthetic t = TwoBusySteps();
  t.Kernel("inner", 1030, 1400, 1500);
  t.Kernel("late", 1050, 1870, 1900);
  GPUPROF_CHECK(t.Build(), Kernels().LongestGap() == 3200ns);
  GPUPROF_CHECK(t.Build(), Kernels().Each("step").LongestGap() <= 70ns);
  CHECK_HAS(Check(t.Build(), Kernels().Each("step").LongestGap() < 70ns),
            "None ran for 70 ns from 1.8 us, before \"late\".");
  CHECK(Outcome(t.Build(), Copies().LongestGap() <= 1s) == "inconclusive");

  SECTION("a record in doubt may split one") {
    t.Kernel("loose", 1070, 3000, 4000, 2);
    const auto gap = Kernels().In("step").LongestGap();
    GPUPROF_CHECK(t.Build(), gap >= 1100ns && gap <= 3200ns);
    CHECK(Outcome(t.Build(), gap <= 2000ns) == "inconclusive");
  }
  SECTION("or add one") {
    t.Kernel("loose", 5030, 15000, 15100, 2);
    CHECK(Outcome(t.Build(), Kernels().In("step").LongestGap() <= 8us) == "inconclusive");
    GPUPROF_CHECK(t.Build(), Kernels().In("step").LongestGap() <= 9us);
  }
  SECTION("a missing one may too") {
    LoseSomeRecords(t, Source::kKernels);
    CHECK(Outcome(t.Build(), Kernels().LongestGap() <= 1us) == "inconclusive");
  }
}

TEST_CASE("percentiles interpolate between ranks") {
  Synthetic t;
  t.Range("step", 0, 900);
  for (const std::int64_t ns : {300, 100, 1000, 200, 400})
    t.Kernel(ns == 1000 ? "slow" : "quick", ns / 2, 10 * ns, 11 * ns);
  const auto all = Kernels().In("step");
  GPUPROF_CHECK(t.Build(), all.PercentileTime(0) == 100ns && all.PercentileTime(50) == 300ns &&
                               all.PercentileTime(87.5) == 700ns && all.PercentileTime(100) == 1us);
  const Verdict tail = Check(t.Build(), all.PercentileTime(99) <= 500ns);
  CHECK_HAS(tail, "slow");
  CHECK_LACKS(tail, "quick");
  CHECK_HAS(Check(t.Build(), all.PercentileTime(0.99) <= 1us), "write 99");
  CHECK(Outcome(t.Build(), all.PercentileTime(101) <= 1us) == "error");

  t.Kernel("loose", 700, 20000, 20900, 2);
  GPUPROF_CHECK(t.Build(), all.MedianTime() >= 250ns && all.MedianTime() <= 350ns);
  CHECK(Outcome(t.Build(), all.MedianTime() <= 300ns) == "inconclusive");
  LoseSomeRecords(t, Source::kKernels);
  CHECK(Outcome(t.Build(), all.PercentileTime(90) <= 1s) == "inconclusive");
}

TEST_CASE("a bound on blocks, threads or waves holds for every kernel") {
  Synthetic t;
  impl::Shape& wide = t.Kernel("wide", 10, 100, 200).shape;
  wide.grid_x = 66;
  wide.grid_y = 40;
  wide.resident_blocks = 1056;
  wide.static_shared_bytes = 1024;
  wide.dynamic_shared_bytes = 2048;
  wide.flags = impl::kLocalBytesFromCuda;
  impl::Shape& narrow = t.Kernel("narrow", 30, 200, 300).shape;
  narrow.block_y = 4;
  narrow.resident_blocks = 264;
  narrow.local_bytes = 2048;
  const Trace trace = t.Build();
  GPUPROF_CHECK(trace, Kernels("wide").Blocks() == 2640 && Kernels("wide").Waves() == 2.5);
  GPUPROF_CHECK(trace, Kernels().Threads() >= 256 && Kernels().Threads() <= 1024 &&
                           Kernels().Threads() != 512);
  GPUPROF_CHECK(trace, Kernels().SharedMemory() == 3_KiB && Kernels().LocalMemory() == 2_KiB &&
                           Kernels("wide").LocalMemory() == 0);
  CHECK(Outcome(trace, Kernels().Threads() <= 256) == "failed");
  CHECK(Outcome(trace, Kernels().Threads() == 256) == "failed");
  const Verdict small = Check(trace, Kernels().Blocks() >= 132);
  CHECK_HAS(small, "measured: from 1 to 2,640\n");
  CHECK_HAS(small, "narrow");
  CHECK_LACKS(small, "wide");
  CHECK(Measure(trace, Kernels("narrow").Threads()).value == 1024);
  CHECK_HAS(Measure(trace, Kernels().Threads()).note, "differs between kernels");

  t.Kernel("unasked", 50, 300, 400);
  CHECK(Outcome(t.Build(), Kernels("unasked").LocalMemory() == 0) == "inconclusive");
  CHECK(Outcome(t.Build(), Kernels().LocalMemory() == 0) == "failed");
  LoseSomeRecords(t, Source::kKernels);
  CHECK(Outcome(t.Build(), Kernels("wide").Blocks() >= 132) == "inconclusive");
  CHECK(Outcome(t.Build(), Kernels().Blocks() >= 132) == "failed");
}

TEST_CASE("a ratio divides two measures, instance by instance under Each") {
  Synthetic t = TwoBusySteps();
  t.Copy(1, 4000, 1100, 1800, 1850);
  t.Copy(1, 2000, 5030, 6000, 6450);
  const Trace trace = t.Build();
  GPUPROF_CHECK(trace,
                Copies().Bytes() / Copies().Count() == 3000 && Copies().Bandwidth() == 12_GBps);
  const auto each = Copies().Each("step").TotalTime() / Kernels().Each("step").TotalTime();
  GPUPROF_CHECK(trace, each >= 0.1 && each <= 0.5);
  CHECK_HAS(Check(trace, each <= 0.4), "Kernels().Each(\"step\").TotalTime() is 900 ns");
  GPUPROF_CHECK(
      trace, Copies().Each("step").Skip(1).TotalTime() / Kernels().Each("step").TotalTime() == 0.5);
  GPUPROF_CHECK(trace, Copies().Bytes() / Copies().Each("step").Bytes() <= 3);
  CHECK(Measure(trace, Kernels().Count() / Ranges("step").Count()).value == 1.0);
  CHECK_HAS(Check(trace, Copies().Count() / Memsets().Count() >= 1), "divide by 0");
  CHECK(Outcome(trace, each / Kernels().Count() <= 1) == "error");
  CHECK(Outcome(trace, Copies().Each("a").Count() / Copies().Each("b").Count() <= 1) == "error");
  CHECK(Outcome(trace, Copies().TotalTime() / GpuTime() <= 1) == "error");
  CHECK(Outcome(Check(Timing{}, GpuTime() / WallTime() <= 1)) == "error");
  CHECK_HAS(Check(trace, Copies().Bandwidth() >= 20), "write 20_GBps");

  LoseSomeRecords(t, Source::kKernels);
  GPUPROF_CHECK(t.Build(), Copies().Count() / Kernels().Count() <= 1);
  CHECK(Outcome(t.Build(), Copies().Count() / Kernels().Count() >= 1) == "inconclusive");
}

}  // namespace
}  // namespace gpuprof::testing
