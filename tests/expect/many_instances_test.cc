// Each, and the reports of ranges, where instances nest deeply, overlap, or are very many.

#include <algorithm>
#include <cstdint>
#include <random>
#include <string>
#include <vector>

#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

// Range i holds the launches from i on. Kernel i takes i + 1 ns.
Synthetic NeverPopped(std::int64_t depth) {
  Synthetic t;
  for (std::int64_t i = 0; i < depth; ++i) {
    t.Range("step", 1000 + 1000 * i, 1000 * kMs - i);
    t.Kernel("k", 1010 + 1000 * i, 1100 + 1000 * i, 1101 + 1001 * i);
  }
  return t;
}

std::string BrokenBy(std::int64_t instances) {
  return "; " + std::to_string(instances) + " broke the bound";
}

TEST_CASE("each of many nested instances holds the work of those inside it", "[growth]") {
  const Trace trace = NeverPopped(300).Build();
  for (const auto& each : {Kernels().Each("step"), Kernels().EachDuring("step")}) {
    GPUPROF_CHECK(trace, each.Count() >= 1 && each.Count() <= 300);
    CHECK_HAS(Check(trace, each.Count() <= 100), BrokenBy(200));
    GPUPROF_CHECK(trace, each.TotalTime() <= 45150ns && each.TotalTime() >= 300ns);
    CHECK_HAS(Check(trace, each.TotalTime() < 45150ns), BrokenBy(1));
    GPUPROF_CHECK(trace, each.MaxTime() == 300ns);
    // That of range i is the middle of i + 1 and 300.
    CHECK_HAS(Check(trace, each.MedianTime() >= 200ns), BrokenBy(99));
  }
}

TEST_CASE("nested instances each have the bandwidth of their own copies", "[growth]") {
  Synthetic t;
  t.Range("step", 100, 9000);
  t.Copy(1, 3000, 200, 1000, 2000);
  t.Range("step", 300, 8000);
  t.Copy(1, 1000, 400, 3000, 4000);
  const auto each = Copies().Each("step").Bandwidth();
  GPUPROF_CHECK(t.Build(), each >= 1_GBps && each <= 2_GBps);
  CHECK_HAS(Check(t.Build(), each < 2_GBps), BrokenBy(1));
}

TEST_CASE("nested ranges of one name count each kernel and instance once", "[growth]") {
  Synthetic t = NeverPopped(300);
  t.Range("job", 1, 2000 * kMs);
  const Table table = MustTabulate(t.Build(), "nvtx_kern_sum");
  CHECK(ColumnOf(table, "NVTX Inst") == std::vector<std::string>{"1", "300"});
  CHECK(ColumnOf(table, "Kern Inst") == std::vector<std::string>{"300", "300"});
  CHECK(ColumnOf(table, "Total Time (ns)") == std::vector<std::string>{"45150", "45150"});
}

TEST_CASE("beside one long instance, work goes only to the short ones that were open", "[growth]") {
  Synthetic t;
  t.Range("step", 1, 1000 * kMs, 2);
  for (std::int64_t i = 1; i <= 100; ++i) {
    t.Range("step", 1000 * i, 1000 * i + 400, 2);
    const std::int64_t at = 1000 * i + (i % 10 == 0 ? 100 : 600);
    t.Kernel("k", at, at + 20, at + 30, 1);
  }
  const Trace trace = t.Build();
  CHECK_HAS(Check(trace, Kernels().EachDuring("step").Count() == 0), BrokenBy(11));
  // They may all be the long one's, and none is sure.
  GPUPROF_CHECK(trace, Kernels().Each("step").Count() <= 100);
  CHECK(Outcome(trace, Kernels().Each("step").Count() <= 99) == "inconclusive");
  CHECK(Outcome(trace, Kernels().Each("step").Count() >= 1) == "failed");
}

TEST_CASE("Each agrees with a count by hand on ranges that nest and cross at random", "[growth]") {
  const unsigned seed = GENERATE(1U, 2U, 3U);
  CAPTURE(seed);
  std::mt19937 random(seed);
  const auto below = [&](unsigned limit) { return static_cast<std::int64_t>(random() % limit); };
  struct OnThread {
    std::int64_t start, end;
    std::uint32_t thread;
  };
  std::vector<OnThread> ranges, launches;
  Synthetic t;
  for (const std::uint32_t thread : {1U, 2U}) t.Range("job", 1, 1000 * kMs, thread);
  for (std::int64_t i = 1; i <= 400; ++i) {
    const auto thread = static_cast<std::uint32_t>(1 + below(2));
    if (below(5) == 0) {
      ranges.push_back({1000 * i, 1000 * (i + below(200)) + 900, thread});
      t.Range("step", ranges.back().start, ranges.back().end, thread);
    }
    launches.push_back({1000 * i + 100, 1000 * i + 110, thread});
    t.Kernel("k", launches.back().start, 1000 * i + 200, 1000 * i + 300, thread);
  }
  const Trace trace = t.Build();
  for (const bool any_thread : {false, true}) {
    for (const std::int64_t bound : {3, 20, 33, 64, 70}) {
      const auto breaks = [&](const OnThread& range) {
        return bound < std::count_if(
                           launches.begin(), launches.end(),
                           [&](const OnThread& launch) {
                             return (any_thread || launch.thread == range.thread) &&
                                    range.start < launch.start && launch.end < range.end;
                           });
      };
      const auto each = any_thread ? Kernels().EachDuring("step") : Kernels().Each("step");
      CHECK_HAS(Check(trace, each.Count() <= bound),
                BrokenBy(std::count_if(ranges.begin(), ranges.end(), breaks)));
    }
  }
}

TEST_CASE("among many threads, a fault goes to the range that began last", "[growth]") {
  constexpr std::uint32_t kThreads = 40;
  Synthetic t;
  // Each thread's range overlaps the next one's. A fault falls in each overlap, and one after it.
  for (std::uint32_t i = kThreads; i >= 1; --i) {
    const std::int64_t at = 1000 * std::int64_t{i};
    t.process.threads.push_back({i, "worker" + std::to_string(i)});
    t.Range("request " + std::to_string(i), at, at + 1200, i);
    t.Um(impl::kUmCpuFault, 0x1000, 1, at + 100, at + 100);
    t.Um(impl::kUmCpuFault, 0x1000, 1, at + 500, at + 500);
  }
  t.Um(impl::kUmCpuFault, 0x1000, 1, 10, 10);
  t.Um(impl::kUmCpuFault, 0x1000, 1, kMs, kMs);
  struct FaultRanges : RecordVisitor {
    void OnUnifiedMemory(const UnifiedMemoryRecord& fault) override {
      names.emplace_back(fault.range);
    }
    std::vector<std::string> names;
  } seen;
  const Trace trace = t.Build();
  REQUIRE_OK(Visit(trace, seen));
  std::vector<std::string> expected = {""};
  for (std::uint32_t i = 1; i <= kThreads; ++i)
    expected.insert(expected.end(), 2, "request " + std::to_string(i));
  expected.emplace_back();
  CHECK(seen.names == expected);
  CHECK_HAS(Check(trace, Ranges("request 17").Count() == 0), "worker17 (17)");
}

}  // namespace
}  // namespace gpuprof::testing
