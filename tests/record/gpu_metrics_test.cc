// Recording the GPU metrics, on the stand-in.

#include <algorithm>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "tests/standin/perf.h"
#include "tests/standin/sampling.h"
#include "tests/support/recorder_testing.h"

namespace gpuprof::testing {
namespace {

// By device and metric, in order of time.
struct SeenSamples : RecordVisitor {
  explicit SeenSamples(const Trace& trace) { REQUIRE_OK(Visit(trace, *this)); }
  void OnMetricSample(const MetricSampleRecord& sample) override {
    rows[sample.device][std::string(sample.name)].push_back(sample);
  }
  void OnKernel(const KernelRecord& kernel) override { kernels.push_back(kernel); }

  // Whether device 0's samples leave none of a kernel out.
  bool Cover(const KernelRecord& kernel) {
    std::int64_t reached = *kernel.start_ns;
    for (const MetricSampleRecord& sample : rows[0]["instructions"]) {
      if (*sample.start_ns <= reached)
        reached = std::max(reached, *sample.start_ns + *sample.duration_ns);
    }
    return reached > *kernel.start_ns + *kernel.duration_ns;
  }

  std::map<std::uint32_t, std::map<std::string, std::vector<MetricSampleRecord>>> rows;
  std::vector<KernelRecord> kernels;
};

Options WithMetrics() { return Options().SetGpuMetrics(); }

SourceCoverage MetricsCoverage(const Trace& trace) {
  return CoverageOf(trace).Of(Source::kGpuMetrics);
}

void AwaitDecodes(int more) {
  const int wanted = standin::Calls("cuptiPmSamplingDecodeData") + more;
  REQUIRE(Eventually([&] { return standin::Calls("cuptiPmSamplingDecodeData") >= wanted; }));
}

TEST_CASE("GPU metrics are off unless asked for, and then touch no counter") {
  UseStandin();
  const Trace trace = Profile([] { Launch(1); });
  CHECK(StateOf(trace, Source::kGpuMetrics) == "off");
  CHECK(standin::Calls("cuptiProfilerInitialize") == 0);
  CHECK_HAS(MustTabulate(trace, "kern_metrics"), "--gpu-metrics");
  CHECK(MustTabulate(trace, "kern_metrics").rows.empty());
}

TEST_CASE("an H100's sample arrives whole, but for the first, and NaN is no row") {
  UseStandin();
  // From the middle of a copy of 256 MiB, sampled every 50 us. PCIe is left out, and so is NaN.
  standin::ServeSamples(
      {{{"dram__bytes_read.sum", 66106624},
        {"dram__bytes_write.sum", 52992512},
        {"sm__cycles_active.avg.pct_of_peak_sustained_elapsed", 80.862924},
        {"sm__warps_active_realtime.avg.pct_of_peak_sustained_elapsed", 65.073491},
        {"sm__inst_executed_realtime.sum", 3327564}}});
  const Trace trace = Profile([] { Launch(1); }, WithMetrics());
  CHECK_COMPLETE(trace);
  CHECK_FALSE(standin::BeingSampled(0));
  SeenSamples seen(trace);
  CHECK(seen.Cover(seen.kernels.at(0)));
  std::map<std::string, std::set<double>> values;
  for (const auto& [name, rows] : seen.rows[0]) {
    for (const MetricSampleRecord& row : rows) {
      values[name].insert(row.value);
      CHECK(row.duration_ns == 1000000);
    }
  }
  CHECK(values == std::map<std::string, std::set<double>>{{"dram_read_bytes", {66106624}},
                                                          {"dram_write_bytes", {52992512}},
                                                          {"sm_active_percent", {80.862924}},
                                                          {"warps_active_percent", {65.073491}},
                                                          {"instructions", {3327564}}});
}

TEST_CASE("samples reach from a Session's first kernel to the end of one that outlasts Stop",
          "[concurrency]") {
  UseStandin();
  standin::Init();
  Session outer(Options().SetGpuMetrics(5ms));
  for (const bool nested : {true, false}) {
    const Trace trace = Profile(
        [] {
          standin::Kernel kernel{"late", 30'000'000};
          kernel.holds = true;
          standin::Launch(kernel);
        },
        WithMetrics());
    CHECK_COMPLETE(trace);
    SeenSamples seen(trace);
    CHECK(seen.Cover(seen.kernels.at(0)));
    CHECK(seen.rows[0]["instructions"].at(0).duration_ns == (nested ? 5000000 : 1000000));
    CHECK(standin::BeingSampled(0) == nested);
    outer.Stop();
  }
}

TEST_CASE("an inner Session cannot turn the GPU metrics on") {
  UseStandin();
  const Session outer;
  const Trace trace = Profile([] { Launch(1); }, WithMetrics());
  CHECK(StateOf(trace, Source::kGpuMetrics) == "off");
  CHECK_HAS(MetricsCoverage(trace).remedy, "outermost");
}

TEST_CASE("where sampling is refused, tracing goes on, and a later Session tries again") {
  UseStandin();
  struct Refusal {
    const char* call;
    int result;
    const char* cause;
    const char* remedy;
  };
  const auto check_refused = [](const Refusal& refusal) {
    const Trace trace = Profile([] { Launch(2); }, WithMetrics());
    CHECK(trace.status().ok());
    GPUPROF_CHECK(trace, Kernels().Count() == 2);
    CHECK(StateOf(trace, Source::kGpuMetrics) == "unavailable");
    CHECK_HAS(MetricsCoverage(trace).reason, refusal.cause);
    CHECK_HAS(MetricsCoverage(trace).remedy, refusal.remedy);
    CHECK_FALSE(standin::BeingSampled(0));
  };
  for (const Refusal& refusal :
       {Refusal{"cuptiProfilerInitialize", 35, "privilege", "NVreg_RestrictProfilingToAdminUsers"},
        {"cuptiDeviceGetChipName", 2, "cannot read this GPU", "newer CUPTI"},
        {"cuptiProfilerHostInitialize", 15, "could not start", "libnvperf_host.so"},
        {"cuptiProfilerHostConfigAddMetrics", 27, "GH100 cannot sample", "Turing"},
        {"cuptiPmSamplingEnable", 43, "MIG", "whole GPU"},
        {"cuptiPmSamplingStart", 999, "cuptiPmSamplingStart returned", "doctor"}}) {
    standin::Fail(refusal.call, refusal.result);
    check_refused(refusal);
    standin::Fail(refusal.call, 0);
  }
  standin::HoldCountersElsewhere(true);
  check_refused({"", 0, "Another tool has the GPU's counters", "DCGM"});
  standin::HoldCountersElsewhere(false);
  CHECK(StateOf(Profile([] { Launch(1); }, WithMetrics()), Source::kGpuMetrics) == "complete");
}

TEST_CASE("an overflow or a hole is a gap, after which sampling goes on", "[concurrency]") {
  UseStandin();
  standin::Init();
  for (const bool overflow : {true, false}) {
    Session session(WithMetrics());
    AwaitDecodes(1);
    overflow ? standin::OverflowSamples() : standin::DropSamples(3);
    AwaitDecodes(2);
    Launch(1);
    const Trace trace = session.Stop();
    CHECK(StateOf(trace, Source::kGpuMetrics) == "partial");
    CHECK_HAS(MetricsCoverage(trace), overflow ? "overflowed" : "left out some samples");
    CHECK(StateOf(trace, Source::kKernels) == "complete");
    SeenSamples seen(trace);
    CHECK(seen.Cover(seen.kernels.at(0)));
  }
}

TEST_CASE("a sample that a decode cuts in two keeps only the metrics that are whole") {
  UseStandin();
  standin::Init();
  standin::CutSamples();
  for (const std::chrono::milliseconds interval : {1ms, 20ms}) {
    Session session(Options().SetGpuMetrics(interval));
    AwaitDecodes(1);
    const Trace trace = session.Stop();
    SeenSamples seen(trace);
    CHECK(seen.rows[0]["instructions"].size() < seen.rows[0]["dram_read_bytes"].size());
    CHECK(StateOf(trace, Source::kGpuMetrics) == (interval == 1ms ? "complete" : "partial"));
  }
}

TEST_CASE("where decoding cannot keep up, sampling pauses and does not overflow") {
  UseStandin();
  standin::Init();
  standin::SetDecodeTime(200'000);
  standin::ServeSamples({{{"sm__inst_executed_realtime.sum", 1}}});
  Session session(Options().SetGpuMetrics(100us).SetMemoryCap(64 << 20));
  REQUIRE(Eventually([] { return standin::Calls("cuptiPmSamplingStart") >= 2; }));
  const Trace trace = session.Stop();
  CHECK_HAS(MetricsCoverage(trace), "paused");
  CHECK(SeenSamples(trace).rows[0]["instructions"].size() > 400);
}

TEST_CASE("a sampler that hangs holds up neither tracing nor Stop", "[concurrency]") {
  UseStandin();
  standin::Init();
  Session session(WithMetrics().SetDeadline(200ms));
  standin::Hang("cuptiPmSamplingDecodeData");
  Launch(3);
  const Trace trace = session.Stop();
  GPUPROF_CHECK(trace, Kernels().Count() == 3);
  CHECK_HAS(MetricsCoverage(trace), "had not come by the deadline");
  standin::Release();
  CHECK(Eventually([] { return !standin::BeingSampled(0); }));
}

TEST_CASE("only devices with a context are sampled, and one that is busy leaves the others") {
  UseStandin();
  standin::SetDeviceCount(4);
  standin::Init();
  const int other_tool = 0;
  REQUIRE(standin::TakeCounters(3, &other_tool));
  const Trace trace = Profile(
      [] {
        standin::CreateContextOn(2);
        standin::CreateContextOn(3);
        CHECK_FALSE(standin::BeingSampled(1));
        Launch(1);
      },
      WithMetrics());
  const SeenSamples seen(trace);
  CHECK(seen.rows.size() == 2);
  CHECK(seen.rows.count(0) + seen.rows.count(2) == 2);
  CHECK(StateOf(trace, Source::kGpuMetrics) == "partial");
  CHECK_HAS(MetricsCoverage(trace), "Device 3 could not be sampled. Another tool");
}

TEST_CASE("GPU metrics work in a Snapshot, and again after Detach") {
  UseStandin();
  Session session(WithMetrics().SetKeepLast(10s).SetDetach(true));
  Launch(1);
  SeenSamples early(session.Snapshot());
  CHECK(early.Cover(early.kernels.at(0)));
  CHECK(session.Stop().status().ok());
  CHECK(standin::Calls("cuptiFinalize") == 1);
  CHECK(standin::Calls("cuptiProfilerDeInitialize") == 1);
  CHECK(StateOf(Profile([] { Launch(1); }, WithMetrics()), Source::kGpuMetrics) == "complete");
}

TEST_CASE("the flag --gpu-metrics takes an interval or none, and never the program for one") {
  const Scratch scratch;
  const std::string program = Built("bin/standin_program");
  const auto interval_of = [&](std::vector<std::string> words) {
    words.insert(words.begin(), {"run", "-q", "-o", "t.gpuprof", "--overwrite"});
    words.push_back(program);
    REQUIRE(Gpuprof(words).code == 0);
    return ColumnOf(MustTabulate(MustLoad("t.gpuprof"), "gpu_metrics"), "Interval (ns)").at(0);
  };
  CHECK(interval_of({"--gpu-metrics"}) == "1000000");
  CHECK(interval_of({"--gpu-metrics", "--"}) == "1000000");
  CHECK(interval_of({"--gpu-metrics", "2ms"}) == "2000000");
  CHECK(interval_of({"--gpu-metrics=500us", "--"}) == "500000");
  for (const char* bad : {"fast", "100", "10ns"}) {
    const Finished run = RunProgram({"--gpu-metrics", bad});
    CHECK(run.code == 2);
    CHECK_HAS(run.err, "an interval from 1us to 1s");
  }
  CHECK_HAS(RunProgram({"--gpu-metrics", "--hot-lines"}).err, "one at a time");
}

TEST_CASE("doctor tries the GPU metrics, whose failure does not fail it") {
  const auto doctor = [](const std::string& fault) {
    return Run({"STANDIN_FAULT=" + fault, "LD_LIBRARY_PATH=" + standin::Folder("driver"),
                "GPUPROF_CUPTI=" + standin::Folder("13") + "/libcupti.so.13", Built("bin/gpuprof"),
                "doctor", "-f", "json"});
  };
  CHECK_HAS(doctor("").out, "sampled (16 of 16 metrics)");
  for (const auto& [fault, cause] : {std::pair("fail cuptiProfilerInitialize 35", "privilege"),
                                     {"crash cuptiPmSamplingStart", "crashed"}}) {
    const Finished finished = doctor(fault);
    CHECK(finished.code == 0);
    CHECK_HAS(finished.out, cause);
  }
}

}  // namespace
}  // namespace gpuprof::testing
