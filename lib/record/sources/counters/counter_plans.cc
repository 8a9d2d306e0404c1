#include "lib/record/sources/counters/counter_plans.h"

#include <algorithm>
#include <set>
#include <string_view>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "lib/base/text.h"
#include "lib/format/counter_names.h"
#include "lib/record/cupti/perf_calls.h"

namespace gpuprof::impl {
namespace {

using CounterBases = std::set<std::string, std::less<>>;

// The chip's counters, without suffixes.
Result<CounterBases> CountersOfChip(const PerfLibrary& perf, const std::string& chip) {
  perf_call::HostInitialize open;
  open.mode = static_cast<int>(PerfMode::kRanges);
  open.chip = chip.c_str();
  if (Status opened = perf.Call(open); !opened.ok()) return opened;
  const absl::Cleanup close = [&] {
    perf_call::HostDeinitialize call;
    call.host = open.host;
    std::ignore = perf.Invoke(perf_call::HostDeinitialize::kFunction, &call);
  };
  perf_call::BaseMetrics list;
  list.host = open.host;
  if (Status listed = perf.Call(list); !listed.ok()) return listed;
  return CounterBases(list.names, list.names + list.count);
}

class CounterList {
 public:
  explicit CounterList(CounterBases bases) : bases_(std::move(bases)) {}

  void Add(const std::string& metric, const std::string& stored_name) {
    if (std::count(stored_names.begin(), stored_names.end(), stored_name) != 0) return;
    // CUPTI is asked for a metric once, so the user's name for one of the usual gives way.
    if (std::count(metrics.begin(), metrics.end(), metric) != 0) return;
    metrics.push_back(metric);
    stored_names.push_back(stored_name);
  }

  void AddIfOnChip(const std::string& name) {
    const auto on_chip = [&](std::string_view metric) {
      return bases_.count(metric.substr(0, metric.find('.'))) != 0;
    };
    std::string metric = name;
    if (!on_chip(metric) && name == counter::kDramRead) metric = "dram__bytes_op_read.sum";
    if (!on_chip(metric) && name == counter::kDramWritten) metric = "dram__bytes_op_write.sum";
    if (on_chip(metric)) Add(metric, name);
  }

  void AddFlops() {
    for (const counter::Precision& precision : counter::kPrecisions) {
      for (const char* name :
           {precision.add, precision.multiply, precision.fused, precision.fused_peak})
        AddIfOnChip(name);
    }
    for (const std::string& base : bases_) {
      if (counter::IsTensorFlops(base)) AddIfOnChip(base + ".sum");
    }
  }

  std::vector<std::string> metrics;
  std::vector<std::string> stored_names;

 private:
  const CounterBases bases_;
};

}  // namespace

Result<const CounterPlan*> CounterPlans::For(const CuptiLibrary& cupti, std::uint32_t device,
                                             const std::vector<std::string>& asked, bool flops) {
  if (cupti.version < kCupti13_0) {
    return Status(StatusCode::kVersionMismatch,
                  "Exact counters need kernel tracing to pause, which can deadlock in CUPTI " +
                      cupti.VersionText() + " at " + Quoted(cupti.path) + ".",
                  "Install the CUPTI of CUDA 13.0 or later, and name it in GPUPROF_CUPTI.");
  }
  if (plan_.perf == nullptr) {
    const Result<std::shared_ptr<const PerfLibrary>> perf = PerfLibrary::Open(cupti);
    if (!perf.ok()) return perf.status();
    plan_.perf = *perf;
  }
  const Result<std::string> chip = plan_.perf->ChipName(device);
  if (!chip.ok()) return chip.status();
  if (plan_.metrics != nullptr && key_ == std::tie(*chip, asked, flops)) return &plan_;

  Result<CounterBases> bases = CountersOfChip(*plan_.perf, *chip);
  if (!bases.ok()) return bases.status();
  CounterList list(*std::move(bases));
  for (const char* name : counter::kUsual) list.AddIfOnChip(name);
  if (flops) list.AddFlops();
  for (const std::string& name : asked) list.Add(name, name);
  Result<std::unique_ptr<MetricPlan>> made =
      MetricPlan::Make(plan_.perf, PerfMode::kRanges, *chip, list.metrics);
  if (!made.ok()) return made.status();
  plan_.metrics = *std::move(made);
  plan_.stored_names = std::move(list.stored_names);
  key_ = {*chip, asked, flops};
  return &plan_;
}

void CounterPlans::Detach() {
  const std::shared_ptr<const PerfLibrary> perf = std::exchange(plan_, {}).perf;
  perf_call::Deinitialize call;
  if (perf != nullptr) std::ignore = perf->Call(call);
}

}  // namespace gpuprof::impl
