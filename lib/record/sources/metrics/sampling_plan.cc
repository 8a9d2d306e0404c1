#include "lib/record/sources/metrics/sampling_plan.h"

#include <array>
#include <utility>

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

struct CounterChoice {
  Sampled metric;
  std::array<const char*, 2> bases;  // the H100's name, and that on chips which lack it
};

// The most useful first.
constexpr CounterChoice kCounterChoices[] = {
    {Sampled::kDramRead, {"dram__bytes_read", "dram__bytes_op_read"}},
    {Sampled::kDramWrite, {"dram__bytes_write", "dram__bytes_op_write"}},
    {Sampled::kSmActive, {"sm__cycles_active"}},
    {Sampled::kWarpsActive, {"sm__warps_active_realtime", "sm__warps_active"}},
    {Sampled::kInstructions, {"sm__inst_executed_realtime"}},
    {Sampled::kIssueActive, {"sm__inst_executed_realtime"}},
    {Sampled::kTensorActive,
     {"sm__pipe_tensor_cycles_active_realtime", "sm__pipe_tensor_cycles_active"}},
    {Sampled::kBlocks, {"gr__ctas_launched_realtime", "gr__ctas_launched"}},
    {Sampled::kPcieRead, {"pcie__read_bytes"}},
    {Sampled::kPcieWrite, {"pcie__write_bytes"}},
    {Sampled::kContextSwitches, {"gpu__gr_cycles_active_cmd_ctxsw"}},
    {Sampled::kL2Active, {"lts__t_sectors"}},
    {Sampled::kL1Active, {"l1tex__data_pipe_lsu_wavefronts"}},
    {Sampled::kFp64Active,
     {"TPC.TriageCompute.sm__pipe_fp64_cycles_active_realtime",
      "sm__pipe_fp64_cycles_active_realtime"}},
    {Sampled::kSpecialActive, {"sm__inst_executed_pipe_xu_realtime"}},
    {Sampled::kIntegerActive, {"sm__inst_executed_pipe_alu_realtime"}},
};

std::string CounterName(const char* base, Sampled metric) {
  const bool share = RowOf(metric).unit == SampledRow::Unit::kPercent;
  return std::string(base) + (share ? ".avg.pct_of_peak_sustained_elapsed" : ".sum");
}

class SamplingPlanner {
 public:
  SamplingPlanner(std::shared_ptr<const PerfLibrary> perf, std::string chip)
      : perf_(std::move(perf)), chip_(std::move(chip)) {
    plan_.has_timer = !StartsWith(chip_, "TU") && chip_ != "GA100";
  }

  // Adds these to the plan, if it then still takes one pass.
  Status Add(const std::vector<Sampled>& metrics, const std::vector<std::string>& names) {
    std::vector<std::string> all;
    if (plan_.counters) all = plan_.counters->metrics();
    all.insert(all.end(), names.begin(), names.end());
    Result<std::unique_ptr<MetricPlan>> counters =
        MetricPlan::Make(perf_, PerfMode::kSampling, chip_, std::move(all));
    if (!counters.ok()) return counters.status();
    if ((*counters)->passes() != 1) return CannotSample();
    plan_.counters = *std::move(counters);
    plan_.metrics.insert(plan_.metrics.end(), metrics.begin(), metrics.end());
    return {};
  }

  [[nodiscard]] Status CannotSample() const {
    return {StatusCode::kUnsupported,
            "The chip " + Printable(chip_) + " cannot sample gpuprof's metrics.",
            "Use a GPU from Turing on, or name a newer CUPTI in GPUPROF_CUPTI."};
  }
  [[nodiscard]] const SamplingPlan& plan() const { return plan_; }

 private:
  std::shared_ptr<const PerfLibrary> perf_;
  std::string chip_;
  SamplingPlan plan_;
};

}  // namespace

Result<SamplingPlan> PlanSampling(const std::shared_ptr<const PerfLibrary>& perf,
                                  const std::string& chip) {
  SamplingPlanner planner(perf, chip);
  std::vector<Sampled> metrics;
  std::vector<std::string> names;
  for (const CounterChoice& choice : kCounterChoices) {
    metrics.push_back(choice.metric);
    names.push_back(CounterName(choice.bases[0], choice.metric));
  }
  const Status all_at_once = planner.Add(metrics, names);
  if (all_at_once.ok()) return planner.plan();
  if (all_at_once.code() == StatusCode::kVersionMismatch) return all_at_once;

  for (const CounterChoice& choice : kCounterChoices) {
    for (const char* base : choice.bases) {
      if (base != nullptr && planner.Add({choice.metric}, {CounterName(base, choice.metric)}).ok())
        break;
    }
  }
  if (planner.plan().metrics.empty()) return planner.CannotSample();
  return planner.plan();
}

}  // namespace gpuprof::impl
