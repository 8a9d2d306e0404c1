#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/analyze/absence.h"
#include "lib/report/catalog.h"
#include "lib/report/findings.h"
#include "lib/report/gpu_processes.h"
#include "lib/report/overview/answer.h"
#include "lib/report/overview/columns.h"
#include "lib/report/overview/time_split.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kMostFindingsShown = 5;

void AddPartRow(ReportBuilder& report, const Process& process, const char* name,
                const TimeSplit& split) {
  if (split.wall_ns == 0) return;
  const std::optional<Limit> limit = split.Limiting();
  Cells shares;
  for (const Limit each : kLimits)
    shares.push_back(If(split.Knows(each), Percent(split[each], split.wall_ns)));
  report.Row({{name},
              report.ProcessCell(process),
              {split.wall_ns, If(split.has_work(), Percent(split.busy_ns, split.wall_ns)),
               limit ? Cell(NameOf(*limit)) : Cell()},
              shares});
}

void AddRunRows(ReportBuilder& report, const ProcessRun& run) {
  AddPartRow(report, *run.process, "whole run", run.whole.split);
  if (run.steady.end == 0) return;
  AddPartRow(report, *run.process, "set-up", run.set_up.split);
  AddPartRow(report, *run.process, run.steady.repeats ? "steady state" : "first to last work",
             run.steady_part.split);
  AddPartRow(report, *run.process, "afterwards", run.wind_down.split);
}

bool LeavesWorkInDoubt(const Selection& selection, const Process& process) {
  if (!selection.filtered()) return false;
  Selection::Tester tester(selection, process);
  for (const Kind kind : kGpuKinds) {
    for (const Event& work : process.Of(kind)) {
      if (tester.Test(kind, work) == Match::kMaybe) return true;
    }
  }
  return false;
}

// The lack of a finding is good news only if the search saw everything, and the GPU is busy.
const char* NoFindings(const Selection& selection, const std::vector<ProcessRun>& runs) {
  TimeSplit working;
  for (const ProcessRun& run : runs) {
    if (LeavesWorkInDoubt(selection, *run.process))
      return "No finding, but the filter left out work that may belong.";
    if (run.whole.split.busy_ns > 0) working.Add(run.main().split);
  }
  const Assessment coverage = selection.Coverage(kGpuWork | Bit(Source::kApiCalls));
  if (coverage.state != CoverageState::kComplete)
    return "Nothing stands out in what was recorded, but that is not all.";
  const std::optional<Limit> limit = working.Limiting();
  if (limit && *limit >= Limit::kByLaunches)
    return "No finding explains the idle GPU. gpu_gaps and call_sites show where the time goes.";
  return "Nothing stands out.";
}

std::string KindsNote(const std::vector<Finding>& findings) {
  std::vector<std::string> kinds;
  for (const Finding& finding : findings) {
    if (std::count(kinds.begin(), kinds.end(), finding.kind) == 0) kinds.push_back(finding.kind);
  }
  return kinds.empty() ? "" : "Findings: " + absl::StrJoin(kinds, ", ") + ".";
}

}  // namespace

void Overview(ReportBuilder& report) {
  AddOverviewColumns(report);

  const internal::Criteria& filter = report.selection.criteria();
  internal::Criteria by_device;
  by_device.device = filter.device;
  const std::shared_ptr<const Model> borrowed(std::shared_ptr<void>(), &report.model);
  const Result<Selection> devices = Selection::Make(borrowed, by_device);

  // A device that the program never used was not kept waiting by it. A note names those that it
  // did.
  const bool unused = filter.device && !AbsentDeviceNote(report.model, *filter.device).empty();
  std::vector<ProcessRun> runs;
  for (const Process* process : GpuProcessesOf(report.model)) {
    if (unused) break;
    ProcessRun run = SplitRun(report.selection, *devices, *process);
    const bool recorded =
        run.whole.split.has_work() || !process->calls.empty() || !process->ranges.empty();
    if (!recorded || run.whole.split.wall_ns == 0) continue;
    AddRunRows(report, run);
    runs.push_back(std::move(run));
  }

  Answer& answer = report.presentation.answer.emplace();
  answer.lines = AnswerFor(report.selection, *devices, runs);
  answer.findings = FindingsOf(report.selection);
  if (answer.findings.empty() && !runs.empty())
    answer.lines.push_back({"Advice", NoFindings(report.selection, runs)});
  for (const Answer::Line& line : answer.lines) report.Note(line.AsNote());
  answer.findings_note = KindsNote(answer.findings);
  report.Note(answer.findings_note);
  if (answer.findings.size() > kMostFindingsShown) {
    report.Note(absl::StrCat("Of ", answer.findings.size(), " findings, the ", kMostFindingsShown,
                             " costliest are shown. The findings report has all."));
    answer.findings.resize(kMostFindingsShown);
  }
  if (filter.kernel || filter.stream || filter.thread)
    report.Note(
        "The shares count the work of all kernels, streams and threads, which share the GPU.");
}

}  // namespace gpuprof::impl
