// What is made of the GPU metrics: on a real trace, and on traces whose samples are worked out from
// known loads.

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "lib/format/sampled_metrics.h"
#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {
namespace {

using impl::Sampled;

constexpr double kPeakBytesPerNs = 1000;

// What some work does to the device: the share of each unit's peak that it keeps up.
struct UnitLoad {
  double dram = 0;
  double issue = 0;
  double sms = 1;
  double tensor = 0;
};

// An H100 whose DRAM moves 1,000 bytes a nanosecond, and the samples that it would give.
class SampledGpu {
 public:
  SampledGpu() {
    trace.process.devices[0].memory_bytes_per_second = kPeakBytesPerNs * 1e9;
    trace.process.cupti_version = "13.0.1";
  }

  // Times are in microseconds. It fills half of each SM that it uses.
  void Run(const std::string& name, std::int64_t start, std::int64_t end, const UnitLoad& load,
           std::uint32_t blocks = 10000) {
    impl::Shape& shape = trace.Kernel(name, start * kUs - 500, start * kUs, end * kUs).shape;
    shape.grid_x = blocks;
    shape.resident_blocks = 1056;
    RunUntraced(start, end, load, blocks);
  }
  void RunUntraced(std::int64_t start, std::int64_t end, const UnitLoad& load, double blocks) {
    const auto ns = static_cast<double>((end - start) * kUs);
    Count(start, end, Sampled::kDramRead, load.dram * kPeakBytesPerNs * ns);
    Count(start, end, Sampled::kSmActive, load.sms * ns);
    Count(start, end, Sampled::kWarpsActive, load.sms * ns / 2);
    Count(start, end, Sampled::kIssueActive, load.issue * ns);
    Count(start, end, Sampled::kTensorActive, load.tensor * ns);
    Count(start, end, Sampled::kBlocks, blocks);
  }
  // Evenly over the time. A percentage is given as nanoseconds at its peak.
  void Count(std::int64_t start, std::int64_t end, Sampled metric, double amount) {
    counts_.push_back({start * kUs, end * kUs, metric, amount});
  }

  // With samples from 0 to `until`, but for one that starts at `hole`.
  [[nodiscard]] Trace Sample(std::int64_t interval, std::int64_t until,
                             std::int64_t hole = -1) const {
    Synthetic sampled = trace;
    for (std::int64_t start = 0; start < until; start += interval) {
      for (const impl::SampledRow& row : impl::kSampledTable) {
        const bool is_cut = start == cut && impl::IsOfSms(row.metric);
        if (start != hole && row.metric != lacking && !is_cut)
          sampled.entries.push_back(RowFor(row, start * kUs, (start + interval) * kUs));
      }
    }
    return sampled.Build();
  }

  Synthetic trace;
  Sampled lacking = Sampled::kFp64Active;
  std::int64_t cut = -1;  // the start of a sample without the SMs' metrics

 private:
  struct Counted {
    std::int64_t start, end;
    Sampled metric;
    double amount;
  };

  [[nodiscard]] Synthetic::Entry RowFor(const impl::SampledRow& row, std::int64_t start,
                                        std::int64_t end) const {
    double amount = 0;
    for (const Counted& c : counts_) {
      const std::int64_t inside = std::min(end, c.end) - std::max(start, c.start);
      if (c.metric == row.metric && inside > 0)
        amount += c.amount * static_cast<double>(inside) / static_cast<double>(c.end - c.start);
    }
    Synthetic::Entry entry{impl::Kind::kMetricSample, {}, {}, row.key};
    if (row.unit == impl::SampledRow::Unit::kPercent) {
      entry.shape.type = 6;
      amount *= 1e8 / static_cast<double>(end - start);
    }
    entry.row = {Synthetic::kOrigin + start, Synthetic::kOrigin + end, 0, 0,
                 static_cast<std::uint64_t>(std::llround(amount))};
    return entry;
  }

  std::vector<Counted> counts_;
};

std::string VerdictOn(const Trace& trace, const std::string& kernel) {
  const Table table = MustTabulate(trace, "kern_metrics");
  return At(table, kernel, "Verdict") + ": " + At(table, kernel, "Reason");
}

TEST_CASE("a sample is nobody's own where its neighbours' records may be missing") {
  const Scratch scratch;
  const Trace whole = MustLoad(GPUPROF_TEST_DATA "/programs/known_loads.gpuprof");
  REQUIRE_OK(Export(whole, "part.gpuprof", Filter().Kernel("tiny")));
  // It reads a few bytes, and shares its sample with other work.
  CHECK(Outcome(MustLoad("part.gpuprof"), Kernels("tiny").DramRead() >= 20000) == "inconclusive");
}

TEST_CASE("a real trace's kernels get the values and verdicts that their source implies") {
  // Of tests/gpu/known_loads.cu, on an H100.
  const Trace trace = MustLoad(GPUPROF_TEST_DATA "/programs/known_loads.gpuprof");
  for (const Records& copy : {Kernels("stream_through"), Ranges("stream")}) {
    GPUPROF_CHECK(trace, copy.DramRead() >= 254_MiB && copy.DramRead() <= 258_MiB);
    GPUPROF_CHECK(trace, copy.DramUtilization() >= 0.85);
    // ncu gives such a copy 79%.
    GPUPROF_CHECK(trace, copy.AchievedOccupancy() >= 0.77 && copy.AchievedOccupancy() <= 0.81);
  }
  // 32,768 warps of 4,000 multiply-adds, and their loop.
  const auto instructions = Kernels("multiply_add").Instructions();
  GPUPROF_CHECK(trace, instructions >= 32768 * 4000 && instructions <= 32768 * 4120);
  const Table ranges = MustTabulate(trace, "range_metrics");
  CHECK(At(ranges, "stream", "Verdict") == "bound by memory");
  CHECK(At(ranges, "arithmetic", "Verdict") == "bound by compute");
  CHECK_HAS(At(ranges, "tiles", "Reason"), "tensor cores");
  CHECK(At(ranges, "chase", "Verdict") == "bound by latency");
  CHECK(At(ranges, "narrow", "Verdict") == "too small to fill the GPU");
  CHECK(At(MustTabulate(trace, "kern_metrics:base"), "tiny", "Verdict") == "unknown");
  CHECK(ColumnOf(MustTabulate(trace, "gpu_metrics"), "Untraced Work (%)").at(0) == "0.0");
  CHECK_HAS(Summary(trace), "bound by latency");
}

TEST_CASE("GPU metrics show in the timeline, in exports and in dump") {
  const Scratch scratch;
  SampledGpu gpu;
  gpu.Run("copy", 1000, 3000, {0.75});
  gpu.RunUntraced(4000, 5000, {0, 0.5}, 1000);
  gpu.Run("last", 7000, 8000, {});
  REQUIRE_OK(gpu.Sample(1000, 8000, 5000).Save("t.gpuprof"));

  const std::string timeline = Gpuprof({"timeline", "t.gpuprof", "--width", "91"}).out;
  // Seven milliseconds in 70 columns.
  CHECK_HAS(timeline, "GPU 0 DRAM         |77777777777777777777                    ??????????  ");
  CHECK_HAS(timeline, "  untraced         |                              !!!!!!!!!!  ");
  CHECK_HAS(Gpuprof({"dump", "t.gpuprof"}).out,
            R"("device":0,"name":"dram_read_bytes","amount":750000000.0})");
  CHECK_LACKS(Gpuprof({"dump", "t.gpuprof", "--device", "1"}).out, "metric_sample");
  REQUIRE(Gpuprof({"export", "t.gpuprof", "-o", "t.json"}).code == 0);
  const std::string exported = ReadFile("t.json");
  CHECK_HAS(exported,
            R"x("ts":1000.000,"name":"GPU 0 (H100) / DRAM read (GB/s)","args":{"level":750})x");
  CHECK_HAS(exported, R"("ts":5000.000,"dur":1000.000,"cat":"gpu_metrics","name":"no samples")");
  CHECK_LACKS(exported, "FP64");
}

TEST_CASE("a kernel that shares its samples is unknown, until the suggested interval is used") {
  SampledGpu gpu;
  for (std::int64_t start = 1050; start < 5000; start += 600) {
    gpu.Run("copy", start, start + 300, {0.9});
    gpu.Run("math", start + 300, start + 600, {0, 0.8});
  }
  const Trace coarse = gpu.Sample(1000, 7000);
  const Table table = MustTabulate(coarse, "kern_metrics");
  CHECK(VerdictOn(coarse, "copy") == "unknown: shares its samples");
  CHECK(At(table, "copy", "DRAM GB/s").empty());
  CHECK(At(table, "copy", "Achieved Occupancy (%)").empty());
  // Each end can lose an interval, and half of 300 us must be left.
  CHECK(At(table, "copy", "Resolved At (ns)") == "50000");
  CHECK_HAS(table, "--gpu-metrics 50us");
  CHECK_FALSE(Measure(coarse, Kernels("copy").DramRead()).value);
  const Verdict undecided = Check(coarse, Kernels("copy").DramUtilization() >= 0.85);
  CHECK(Outcome(undecided) == "inconclusive");
  CHECK_HAS(undecided, "10us");
  // Together, they share with nothing.
  GPUPROF_CHECK(coarse, Kernels().DramRead() == 7 * 270'000'000LL);

  const Trace fine = gpu.Sample(50, 7000);
  CHECK(VerdictOn(fine, "copy") == "bound by memory: DRAM 90%");
  CHECK(VerdictOn(fine, "math") == "bound by compute: instruction issue 80%");
  CHECK(At(MustTabulate(fine, "kern_metrics"), "copy", "DRAM GB/s") == "900.0");
}

TEST_CASE("the bounds from shared samples hold the truth, and decide what they can") {
  SampledGpu gpu;
  gpu.Run("init", 1000, 1100, {0.5});
  gpu.Run("triad", 1100, 5100, {0.9, 0, 1, 0.2});
  const Trace trace = gpu.Sample(1000, 7000);
  const Records triad = Kernels("triad");
  GPUPROF_CHECK(trace, triad.DramUtilization() >= 0.85 && triad.DramUtilization() <= 0.95);
  CHECK(Outcome(trace, triad.DramUtilization() >= 0.9) == "inconclusive");
  CHECK(Outcome(trace, triad.DramUtilization() <= 0.9) == "inconclusive");
  CHECK(Outcome(trace, triad.TensorUtilization() >= 0.3) == "failed");
  CHECK(Outcome(trace, triad.AchievedOccupancy() == 0.5) == "inconclusive");
}

TEST_CASE("kernels that overlap are unknown at any interval, but their range is known") {
  SampledGpu gpu;
  gpu.trace.Range("both", 900 * kUs, 1100 * kUs);
  gpu.trace.Range("both", 950 * kUs, 1050 * kUs);
  gpu.Run("a", 1000, 4000, {0.4, 0, 0.5});
  gpu.Run("b", 1001, 4000, {0.4, 0, 0.5});
  const Trace trace = gpu.Sample(1000, 6000);
  CHECK(At(MustTabulate(trace, "kern_metrics"), "a", "Resolved At (ns)").empty());
  CHECK_HAS(MustTabulate(trace, "kern_metrics"), "Run it alone");
  const Table ranges = MustTabulate(trace, "range_metrics");
  CHECK(At(ranges, "both", "GPU Ops") == "2");
  CHECK(At(ranges, "both", "Reason") == "DRAM 80%");
  GPUPROF_CHECK(trace, Ranges("both").DramRead() == 2'399'600'000LL);
  GPUPROF_CHECK(trace, Kernels().Each("both").DramRead() == 2'399'600'000LL);
}

TEST_CASE("each sign of another process's work withholds the numbers") {
  const std::string sign = GENERATE("none", "SMs", "blocks", "switch", "traffic");
  CAPTURE(sign);
  SampledGpu gpu;
  const bool is_long = sign == "blocks" || sign == "switch";
  gpu.Run("mine", 3100, is_long ? 7500 : 3400, {0.9});
  if (sign == "SMs") gpu.RunUntraced(3500, 3900, {}, 0);
  if (sign == "blocks") gpu.Count(5000, 5100, Sampled::kBlocks, 500);
  if (sign == "switch") gpu.Count(5000, 5100, Sampled::kContextSwitches, 100000);
  if (sign == "traffic") gpu.Count(0, 9000, Sampled::kDramWrite, 1e9);
  // The switch to this process's context, and a count of blocks that was carried over.
  if (sign == "none") gpu.Count(3000, 3100, Sampled::kContextSwitches, 100000);
  if (sign == "none") gpu.Count(3100, 3200, Sampled::kBlocks, 31);
  const Trace trace = gpu.Sample(1000, 9000);
  const bool alone = sign == "none";
  CHECK(VerdictOn(trace, "mine") ==
        (alone ? "bound by memory: DRAM 90%" : "unknown: beside untraced work"));
  CHECK(Outcome(trace, Kernels().DramUtilization() >= 0.5) == (alone ? "passed" : "inconclusive"));
}

TEST_CASE("a hole, a missing metric or an idle GPU's traffic is never a number") {
  SampledGpu gpu;
  gpu.Run("early", 1100, 1900, {0.9});
  gpu.Run("late", 3100, 3900, {0.1});
  const Trace holed = gpu.Sample(1000, 5000, 3000);
  CHECK(VerdictOn(holed, "late") == "unknown: was not sampled");
  CHECK(Outcome(holed, Kernels().DramRead() <= 750_MiB) == "inconclusive");
  GPUPROF_CHECK(holed, Kernels("early").DramRead() == 720'000'000);

  gpu.lacking = Sampled::kDramWrite;
  const Trace lacking = gpu.Sample(1000, 5000);
  CHECK(VerdictOn(lacking, "late") == "unknown: metrics are missing");
  CHECK(Outcome(lacking, Kernels().DramWritten() <= 1_MiB) == "inconclusive");

  SampledGpu idle;
  idle.Run("brief", 500, 502, {});
  idle.Count(0, 100000, Sampled::kDramRead, 2e6);
  CHECK(VerdictOn(idle.Sample(100000, 100000), "brief") == "unknown: too brief to sample");
  CHECK(Outcome(idle.Sample(100000, 100000), Kernels().DramUtilization() >= 0.5) == "inconclusive");

  const Trace off = MustLoad(GPUPROF_TEST_DATA "/programs/babel.gpuprof");
  CHECK(Outcome(off, Kernels().DramRead() <= 1_GiB) == "inconclusive");
  CHECK_HAS(Check(off, Kernels().DramRead() <= 1_GiB), "--gpu-metrics");
}

TEST_CASE("a sample without the SMs' metrics still counts toward DRAM's") {
  SampledGpu gpu;
  gpu.Run("k", 1000, 5000, {0.9, 0, 1, 0.4}, 10);
  gpu.Count(1000, 5000, Sampled::kInstructions, 40000);
  gpu.cut = 2000;
  const Trace trace = gpu.Sample(1000, 6000);
  GPUPROF_CHECK(trace, Kernels().DramRead() == 3'600'000'000LL);
  CHECK(Outcome(trace, Kernels().Instructions() <= 35000) == "inconclusive");
  CHECK(Outcome(trace, Kernels().TensorUtilization() <= 0.35) == "inconclusive");
  CHECK(At(MustTabulate(trace, "kern_metrics"), "k", "Tensor (%)") == "40.0");
  CHECK(ColumnOf(MustTabulate(trace, "gpu_metrics"), "SMs Active (%)").at(0) == "60.0");
}

TEST_CASE("work that keeps no unit busy is too small, waits, or is a mix") {
  SampledGpu gpu;
  gpu.Run("narrow", 1100, 1900, {0.01, 0.01, 0.1}, 13);
  gpu.Run("brief", 2100, 2104, {0.1, 0.1, 0.4});
  gpu.Run("waits", 3100, 3900, {0.2, 0.1});
  gpu.trace.Range("mix", 4000 * kUs, 5000 * kUs);
  gpu.Run("copy", 4100, 4600, {0.9});
  gpu.Run("math", 4600, 4900, {0, 0.9});
  const Trace trace = gpu.Sample(1000, 6000);
  CHECK(VerdictOn(trace, "narrow") == "too small to fill the GPU: few blocks: SMs 10%");
  CHECK(VerdictOn(trace, "brief") == "too small to fill the GPU: brief: SMs 40%");
  CHECK(VerdictOn(trace, "waits") == "bound by latency: at most DRAM 20%");
  CHECK(At(MustTabulate(trace, "range_metrics"), "mix", "Reason") == "in part: DRAM 56%");
}

TEST_CASE("tracing's own instructions are taken out where they are known, and else bound") {
  SampledGpu gpu;
  // 80 warps of 100 instructions; tracing adds 8 to each, and 5 to the 8 of one block.
  gpu.Run("k", 1100, 1900, {}, 10);
  gpu.Count(1100, 1900, Sampled::kInstructions, 8000 + 640 + 40);
  GPUPROF_CHECK(gpu.Sample(1000, 3000), Kernels().Instructions() == 8000);
  gpu.trace.process.cupti_version = "12.9";
  CHECK(Outcome(gpu.Sample(1000, 3000), Kernels().Instructions() == 8000) == "inconclusive");
}

TEST_CASE("findings cite the GPU metrics") {
  SampledGpu narrow;
  for (std::int64_t start = 1000; start < 9000; start += 1000)
    narrow.Run("narrow", start, start + 990, {0.02, 0, 0.1}, 13);
  CHECK_HAS(At(MustTabulate(narrow.Sample(1000, 10000), "findings"), "small_grid", "Evidence"),
            "By the GPU metrics, it kept the SMs 10% active and DRAM at 2%.");

  SampledGpu starved;
  for (std::int64_t start = 1000; start < 9000; start += 10)
    starved.Run("k", start, start + 2, {0.5});
  CHECK_HAS(At(MustTabulate(starved.Sample(1000, 10000), "findings"), "launch_bound", "Evidence"),
            "the SMs averaged 20% active and DRAM 10% of its peak.");
}

}  // namespace
}  // namespace gpuprof::testing
