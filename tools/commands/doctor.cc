#include <gpuprof/gpuprof.h>
#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

#include <csignal>
#include <cstring>
#include <iostream>
#include <set>
#include <string_view>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_split.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/format/sampled_metrics.h"
#include "lib/record/cupti/probe.h"
#include "tools/common.h"

namespace gpuprof::impl {
namespace {

using Item = Diagnosis::Item;
constexpr char kKernelTopic[] = "test kernel";
constexpr char kMetricsTopic[] = "gpu metrics";
constexpr char kCountersTopic[] = "exact counters";
constexpr char kLinesTopic[] = "hot lines";

template <class T>
Item Arrival(const char* topic, const Trace& trace, Source source, const Metric<T>& metric,
             std::int64_t least, const char* unit) {
  const Measured<T> measured = Measure(trace, metric);
  if (Check(trace, metric >= least).passed() && measured.state == CoverageState::kComplete)
    return {topic, absl::StrCat("traced (", least, " ", unit, ")"), {}};
  const SourceCoverage coverage = CoverageOf(trace).Of(source);
  if (coverage.state != CoverageState::kComplete)
    return {
        topic, "not traced whole", {StatusCode::kUnsupported, coverage.reason, coverage.remedy}};
  return {topic,
          "not traced",
          {StatusCode::kUnsupported, "It ran, and CUPTI sent no record of it.",
           "Name another CUPTI in GPUPROF_CUPTI, or upgrade the driver."}};
}

// These would keep a test's own work out of its trace, leave a file behind, or take the counters.
void ClearOptions() {
  for (const char* name :
       {"GPUPROF_OUTPUT", "GPUPROF_KERNEL", "GPUPROF_CAPTURE", "GPUPROF_SKIP", "GPUPROF_COUNT",
        "GPUPROF_DELAY", "GPUPROF_DURATION", "GPUPROF_KEEP_LAST", "GPUPROF_GPU_METRICS",
        "GPUPROF_HOT_LINES", "GPUPROF_DETACH"})
    unsetenv(name);
}

std::vector<Item> ProbeTracing() {
  Session session;
  const Result<ProbeRun> run = session.status().ok() ? RunProbeWorkload() : session.status();
  if (!run.ok()) return {{kKernelTopic, "could not be run", run.status()}};
  const Trace trace = session.Stop();
  using namespace expect;  // NOLINT(google-build-using-namespace)
  return {Arrival(kKernelTopic, trace, Source::kKernels, Kernels(kProbeKernel).Count(),
                  run->kernels, "launches"),
          Arrival("test copy", trace, Source::kCopies, Copies(kHostToDevice).Bytes(), kProbeBytes,
                  "bytes"),
          run->managed
              ? Arrival("test migration", trace, Source::kUmHostToDevice,
                        Migrations(kHostToDevice).Bytes(), 4096, "bytes or more")
              : Item{"test migration",
                     "not tried",
                     {StatusCode::kUnsupported,
                      "The GPU has no managed memory, or too little free memory to try it safely.",
                      "Try again when the GPU is less full."}}};
}

std::vector<Item> ProbeGpuMetrics() {
  Session session(Options().SetGpuMetrics());
  const Result<ProbeRun> run = session.status().ok() ? RunProbeWorkload() : session.status();
  if (!run.ok()) return {{kMetricsTopic, "could not be tried", run.status()}};
  const Trace trace = session.Stop();
  const SourceCoverage coverage = CoverageOf(trace).Of(Source::kGpuMetrics);
  if (coverage.state != CoverageState::kComplete)
    return {{kMetricsTopic,
             "not sampled whole",
             {StatusCode::kUnsupported, coverage.reason, coverage.remedy}}};
  struct Names : RecordVisitor {
    void OnMetricSample(const MetricSampleRecord& sample) override { seen.insert(sample.name); }
    std::set<std::string_view> seen;
  } names;
  if (Visit(trace, names).ok() && !names.seen.empty())
    return {{kMetricsTopic,
             absl::StrCat("sampled (", names.seen.size(), " of ", kSampledCount, " metrics)"),
             {}}};
  return {{kMetricsTopic,
           "not sampled",
           {StatusCode::kUnsupported, "Sampling began, and CUPTI sent no values.",
            "Name another CUPTI in GPUPROF_CUPTI, or upgrade the driver."}}};
}

// For a source that is complete only if the hardware has answered.
Item Completeness(const char* topic, const Status& ran, const Trace& trace, Source source,
                  const char* success) {
  if (!ran.ok()) return {topic, "could not be tried", ran};
  const SourceCoverage coverage = CoverageOf(trace).Of(source);
  if (coverage.state == CoverageState::kComplete) return {topic, success, {}};
  return {topic,
          coverage.state == CoverageState::kPartial ? "incomplete" : "not available",
          {StatusCode::kUnsupported, coverage.reason, coverage.remedy}};
}

std::vector<Item> ProbeExactCounters() {
  Status ran;
  const Trace trace = ProfileCounters([&] {
    const Range range(kCountersTopic);
    ran = RunProbeWorkload().status();
  });
  return {Completeness(kCountersTopic, ran, trace, Source::kCounters, "counted a range")};
}

std::vector<Item> ProbeHotLines() {
  Session session(Options().SetHotLines(true));
  const Status ran = RunProbeWorkload().status();
  return {Completeness(kLinesTopic, ran, session.Stop(), Source::kHotLines, "can be sampled")};
}

// In a child, which may hang or crash. It must be forked before this process touches CUDA.
std::vector<Item> ProbeInChild(const char* topic, std::vector<Item> (*probe)(),
                               std::int64_t deadline_ns) {
  const auto failed = [topic](const std::string& cause, const char* remedy) {
    return std::vector<Item>{{topic, "failed", {StatusCode::kInternal, cause, remedy}}};
  };
  int ends[2] = {-1, -1};
  const pid_t child = pipe(ends) == 0 ? fork() : -1;
  if (child < 0) return failed("The test could not be started.", "Raise the limit on processes.");
  if (child == 0) {
    ClearOptions();
    std::string text;
    for (const Item& item : probe()) {
      absl::StrAppend(&text, item.topic, "\t", item.detail, "\t",
                      static_cast<int>(item.status.code()), "\t", item.status.cause(), "\t",
                      item.status.remedy(), "\n");
    }
    _exit(write(ends[1], text.data(), text.size()) < 0 ? 1 : 0);
  }
  close(ends[1]);
  const File from_child(ends[0], "the test");
  pollfd readable{ends[0], POLLIN, 0};
  if (poll(&readable, 1,
           static_cast<int>(std::min<std::int64_t>(deadline_ns / 1000000, INT32_MAX))) <= 0) {
    kill(child, SIGKILL);
    return failed(
        "The test did not finish within " + HumanTime(static_cast<double>(deadline_ns)) + ".",
        "Check that nvidia-smi answers; on a slow machine, raise --deadline.");
  }
  const std::string text = *from_child.ReadAll(1 << 20);
  int status = 0;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status) || text.empty()) {
    return failed(
        absl::StrCat("The test crashed (",
                     WIFSIGNALED(status) ? strsignal(WTERMSIG(status)) : "no result", ")."),
        "Name another CUPTI in GPUPROF_CUPTI, or upgrade the driver.");
  }
  std::vector<Item> items;
  for (const auto line : absl::StrSplit(text, '\n', absl::SkipEmpty())) {
    std::vector<std::string> fields = absl::StrSplit(line, '\t');
    fields.resize(5);
    items.push_back(
        {fields[0],
         fields[1],
         {static_cast<StatusCode>(ParseCount(fields[2]).value_or(0)), fields[3], fields[4]}});
  }
  return items;
}

std::string Json(const Diagnosis& diagnosis) {
  const auto problem = [](const Status& status) {
    return absl::StrCat("\"ok\": ", status.ok() ? "true" : "false",
                        ", \"cause\": ", status.ok() ? "null" : JsonString(status.cause()),
                        ", \"remedy\": ", status.ok() ? "null" : JsonString(status.remedy()));
  };
  const auto item = [&](std::string* out, const Item& i) {
    absl::StrAppend(out, "\n {\"topic\": ", JsonString(i.topic),
                    ", \"detail\": ", JsonString(i.detail), ", ", problem(i.status), "}");
  };
  return absl::StrCat("{", problem(diagnosis.status), ", \"items\": [",
                      absl::StrJoin(diagnosis.items, ",", item), "]}\n");
}

class Doctor final : public Command {
 public:
  void Define(Flags& flags) override {
    flags.Text("-f,--format", "FORMAT", format_, "column (the default) or json");
    flags.Text("--deadline", "TIME", deadline_, "How long the test may take; 20s by default");
    flags.Footer("Exit status: 0 kernels can be traced, 1 they cannot, 2 a mistake in the call.");
  }

  int Run() override {
    if (format_ != "column" && format_ != "json")
      return Fail({StatusCode::kInvalidArgument, "There is no format " + Quoted(format_) + ".",
                   "Choose from column, json."});
    const std::optional<std::int64_t> deadline = ParseNanoseconds(deadline_);
    if (!deadline)
      return Fail({StatusCode::kInvalidArgument, "--deadline cannot be " + Quoted(deadline_) + ".",
                   "Give a time such as 30s."});
    std::vector<Item> probe = ProbeInChild(kKernelTopic, ProbeTracing, *deadline);
    // Each use of the counters has a child of its own, so that its failure hides nothing else.
    const auto probe_counters = [&](const char* topic, std::vector<Item> (*test)()) {
      if (!probe[0].status.ok()) return;
      for (Item& item : ProbeInChild(topic, test, *deadline)) probe.push_back(std::move(item));
    };
    probe_counters(kMetricsTopic, ProbeGpuMetrics);
    probe_counters(kCountersTopic, ProbeExactCounters);
    probe_counters(kLinesTopic, ProbeHotLines);
    Diagnosis diagnosis = Diagnose();
    if (diagnosis.status.ok() || probe[0].status.ok()) {
      diagnosis.status = probe[0].status;
      diagnosis.items.insert(diagnosis.items.end(), probe.begin(), probe.end());
    } else {
      diagnosis.items.push_back({kKernelTopic, "not traced, for the reason above", {}});
    }
    if (format_ == "json") {
      std::cout << Json(diagnosis);
    } else {
      std::cout << diagnosis << '\n'
                << (diagnosis.status.ok() ? "Kernels can be traced here.\n"
                                          : "Kernels cannot be traced here.\n");
    }
    return diagnosis.status.ok() ? kSuccess : kFailed;
  }

 private:
  std::string format_ = "column";
  std::string deadline_ = "20s";
};

}  // namespace

std::unique_ptr<Command> MakeDoctor() { return std::make_unique<Doctor>(); }

}  // namespace gpuprof::impl
