#include <random>
#include <type_traits>

#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

template <class M, class B, class = void>
constexpr bool kComparable = false;
template <class M, class B>
constexpr bool kComparable<M, B, std::void_t<decltype(std::declval<M>() <= std::declval<B>())>> =
    true;

static_assert(kComparable<decltype(Copies().Bytes()), ByteCount> &&
              kComparable<decltype(Copies().Bytes()), int>);
static_assert(kComparable<decltype(Copies().TotalTime()), std::chrono::duration<double>>);
static_assert(!kComparable<decltype(Copies().Bytes()), std::chrono::milliseconds>);
static_assert(!kComparable<decltype(Copies().TotalTime()), ByteCount> &&
              !kComparable<decltype(Copies().TotalTime()), int>);
static_assert(!kComparable<decltype(Copies().Count()), ByteCount> &&
              !kComparable<decltype(Copies().Count()), double>);
static_assert(!std::is_constructible_v<bool, Verdict>);

// Three steps of 1, 1 and 2 kernels. The last also copies and waits.
Synthetic Steps() {
  Synthetic t;
  for (std::int64_t step = 0; step < 3; ++step) {
    Synthetic::Entry& range = t.Range("step", 1000 * step, 1000 * step + 900);
    range.shape.flags = impl::kRangeNumbered;
    range.row.value = static_cast<std::uint64_t>(40 + step);
    t.Kernel("_Z4gemmIfEvv", 1000 * step + 10, 5000 + 1000 * step, 5100 + 1100 * step);
  }
  t.Kernel("relu", 2100, 9000, 9050).shape.registers = 128;
  t.Copy(1, 4096, 2200, 9100, 9200, "cudaMemcpy_v3020");
  t.Call("cudaStreamSynchronize_v3020", 2300);
  t.Um(impl::kUmToDevice, 0, 8192, 9010, 9020);
  t.Um(impl::kUmGpuFault, 0, 5, 9005, 9025);
  return t;
}

TEST_CASE("selections and measures") {
  const Trace trace = Steps().Build();
  GPUPROF_CHECK(trace, Kernels("gemm").Count() == 3 &&
                           Kernels("gemm<float>").TotalTime() == 600ns &&
                           Kernels("gemm").MedianTime() == 200ns && Kernels().MaxTime() == 0.3us);
  GPUPROF_CHECK(trace, Copies().Bytes() == 4_KiB && Migrations().Bytes() == 8_KiB &&
                           Copies(kDeviceToHost).Count() == 0 && Memsets().Count() == 0);
  GPUPROF_CHECK(trace, Syncs().Count() == 2 && ApiCalls("cudaLaunchKernel").Count() == 4 &&
                           Ranges("step").TotalTime() == 2700ns &&
                           GpuPageFaults().In("step").Count() == 5);
  GPUPROF_CHECK(trace, Kernels().Registers() == 128 && Kernels().Occupancy() == 0.25 &&
                           Kernels().OnDevice(1).Count() == 0 &&
                           Kernels().OnStream(7).Count() == 4);
  CHECK(Measure(trace, Copies().Bytes()).value == 4_KiB);
  CHECK(Measure(trace, Kernels("relu").TotalTime()).value == 50ns);
  CHECK(Outcome(trace, Kernels().Count() != 4) == "failed");
  CHECK(Outcome(trace, Kernels().Count() < 4 || Kernels().Count() > 4) == "failed");
}

TEST_CASE("a failure shows the expectation, the value and the offending work") {
  const Trace trace = Steps().Build();
  const Verdict copy = Check(trace, Copies(kHostToDevice).In("step").Bytes() <= 1_KiB);
  for (const char* part : {"FAILED: Copies(kHostToDevice).In(\"step\").Bytes() <= 1_KiB",
                           "4,096 bytes", "[CUDA memcpy Host-to-Device]", "cudaMemcpy"})
    CHECK_HAS(copy, part);
  CHECK_HAS(Check(trace, Kernels().Each("step").Count() == 1),
            "2 in the worst instance, \"step\" number 42 (3 of 3");
  CHECK_HAS(Check(trace, Kernels("fused").Count() == 1), "gemm<float>");
}

TEST_CASE("a bound that holds because its name matches nothing says so") {
  const Trace trace = Steps().Build();
  CHECK_HAS(Check(trace, Kernels("gem").TotalTime() <= 1ns),
            "matches \"gem\". Did you mean \"gemm\"?");
  CHECK_HAS(Check(trace, !(ApiCalls("cudaMemcopy").Count() > 0)), "Did you mean \"cudaMemcpy\"?");
  CHECK_HAS(Check(trace, Ranges("stpe").Count() == 0), "Did you mean \"step\"?");
  CHECK(Outcome(trace, Kernels("naive*").Count() == 0) == "passed");
  CHECK_LACKS(Check(trace, Kernels("relu").OnDevice(1).Count() == 0), "Nothing");
  CHECK(Outcome(trace, Kernels("void gemm<float>()").Count() == 0) == "failed");
}

TEST_CASE("an occupancy given in percent is a mistake") {
  CHECK(Outcome(Steps().Build(), Kernels().Occupancy() <= 50) == "error");
  CHECK(Outcome(Steps().Build(), Kernels().Occupancy() >= -1) == "error");
}

TEST_CASE("a partial count is a lower bound, under negation too") {
  Synthetic t = Steps();
  t.window.Add({impl::Bit(Source::kKernels), CoverageState::kPartial, "Some were lost."});
  const Trace trace = t.Build();
  CHECK(Outcome(trace, Kernels().Count() >= 4) == "passed");
  CHECK(Outcome(trace, Kernels().Count() <= 3) == "failed");
  for (const Expectation& unknown :
       {Kernels().Count() == 4, Kernels().Count() <= 100, Kernels().Count() >= 5,
        Kernels().MedianTime() < 1s, Kernels().Each("step").Count() <= 2,
        Kernels().Occupancy() >= 0.1}) {
    CHECK(Outcome(trace, unknown) == "inconclusive");
    CHECK(Outcome(trace, !unknown) == "inconclusive");
    CHECK_HAS(Check(trace, unknown), "Some were lost.");
  }
  GPUPROF_CHECK(trace, Copies().Count() == 1);
  CHECK_FALSE(Measure(trace, Kernels().Count()).value);
  CHECK(Measure(trace, Kernels().Count()).at_least == 4);
}

TEST_CASE("nothing passes on a source that was not recorded") {
  Synthetic t = Steps();
  t.window.sources = 0;
  for (const expect::Records& records :
       {Kernels(), Copies(), Memsets(), ApiCalls(), Syncs(), Allocations(), Migrations(),
        CpuPageFaults(), GpuPageFaults(), Ranges(), Kernels().In("absent")}) {
    CHECK(Outcome(t.Build(), records.Count() >= 0) == "inconclusive");
  }
}

TEST_CASE("Each does not pass where instances may be missing") {
  Synthetic t = Steps();
  t.window.Add({impl::Bit(Source::kRanges), CoverageState::kPartial, "Ranges were lost."});
  CHECK(Outcome(t.Build(), Kernels().Each("step").Count() >= 1) == "inconclusive");
}

TEST_CASE("a name that never occurred, and a measure that makes no sense, are errors") {
  Synthetic t = Steps();
  t.Label("weights", 0, 100, 0);
  const Trace trace = t.Build();
  for (const Expectation& mistaken :
       {Kernels().In("stpe").Count() == 0, Kernels().During("x").Count() == 0,
        Kernels().Each("x").Count() == 0, Migrations().Of("weight").Bytes() == 0,
        Kernels().Bytes() == 0, Copies().Of("weights").Count() == 0,
        Kernels().Count() > 0 || Kernels().In("x").Count() == 0, GpuTime() < 1s}) {
    CHECK(Outcome(trace, mistaken) == "error");
    CHECK(Outcome(trace, !mistaken) == "error");
  }
  CHECK_HAS(Check(trace, Kernels().In("stpe").Count() == 0), "The ranges seen are \"step\"");
  CHECK_HAS(Check(trace, Migrations().Of("w").Count() == 0), "\"weights\"");
  CHECK(Outcome(trace, Kernels("none").MedianTime() < 1s) == "inconclusive");
}

TEST_CASE("work that cannot be attributed unsettles only the bounds that it could break") {
  Synthetic t = Steps();
  if (GENERATE(true, false)) {
    t.Kernel("stray", 2400, 9500, 9600, 2);
  } else {
    t.Kernel("stray", 2400, 9500, 9600);
    t.LoseCall();
  }
  const Trace trace = t.Build();
  CHECK(Outcome(trace, Kernels().In("step").Count() == 4) == "inconclusive");
  CHECK(Outcome(trace, Kernels().Each("step").Count() <= 2) == "inconclusive");
  GPUPROF_CHECK(trace, Kernels().In("step").Count() <= 5 && Kernels().In("step").Count() >= 4 &&
                           Kernels("gemm").In("step").Count() == 3 && Kernels().Count() == 5);
}

TEST_CASE("another thread's own range keeps its work out of In, but not out of During") {
  Synthetic t = Steps();
  t.Range("loader", 0, 3000, 2);
  t.Kernel("decode", 500, 9500, 9600, 2);
  GPUPROF_CHECK(t.Build(),
                Kernels().In("step").Count() == 4 && Kernels().During("step").Count() == 5);
}

TEST_CASE("In narrows which instances Each is about") {
  Synthetic t = Steps();
  t.Range("warm", 0, 1950);
  GPUPROF_CHECK(t.Build(), Kernels().In("warm").Each("step").Count() == 1 &&
                               Kernels().Each("warm").In("step").Count() == 2);
}

Timing Noisy(std::mt19937& random, double ratio, double noise, int runs = 40) {
  std::lognormal_distribution<double> jitter(0, noise);
  Timing timing;
  for (int i = 0; i < runs; ++i) {
    timing.runs_ns.push_back(1000 * ratio * jitter(random) * (i % 13 == 0 ? 5 : 1));
    timing.baseline_ns.push_back(1000 * jitter(random));
  }
  return timing;
}

TEST_CASE("ratios: no false alarm, slowdowns caught, and noise inconclusive") {
  std::mt19937 random(7);
  for (int i = 0; i < 200; ++i) {
    GPUPROF_CHECK(Noisy(random, 1, 0.015), TimeRatio() <= 1.05);
    CHECK(Outcome(Check(Noisy(random, 1.1, 0.015), TimeRatio() <= 1.05)) == "failed");
    CHECK(Outcome(Check(Noisy(random, 2, 0.015), TimeRatio() <= 1.05)) == "failed");
  }
  CHECK(Outcome(Check(Noisy(random, 1, 1), TimeRatio() <= 1.05)) == "inconclusive");
  CHECK(Outcome(Check(Noisy(random, 1, 0.001, 7), TimeRatio() <= 9)) == "inconclusive");
  CHECK(Outcome(Check(Timing{{}, std::vector<double>(40), {}}, GpuTime() <= 1s)) == "inconclusive");
}

TEST_CASE("the interval of 40 runs reaches from the 12th to the 29th") {
  // P(Binomial(40, 1/2) <= 11) is 0.0032 and P(<= 12) is 0.0083; each tail may have 0.005.
  Timing timing;
  for (int ns = 1; ns <= 40; ++ns) timing.runs_ns.push_back(ns);
  CHECK_HAS(Check(timing, GpuTime() <= 1s), "between 12 ns and 29 ns");
}

TEST_CASE("Each keeps an instance that began outside the other range and has work in it") {
  Synthetic t;
  t.Range("step", 0, 900);
  t.Range("io", 100, 800);
  t.Copy(2, 4096, 200, 300, 400);
  t.Range("io", 1000, 1900);
  t.Range("step", 1100, 1800);
  CHECK(Outcome(t.Build(), Copies().In("io").Each("step").Bytes() == 0) == "failed");
  CHECK(Outcome(t.Build(), Copies().During("io").Each("step").Bytes() == 0) == "failed");
  GPUPROF_CHECK(t.Build(), Copies().In("io").Each("step").Bytes() <= 4096);
}

}  // namespace
}  // namespace gpuprof::testing
