// As much of the overview as slices give exactly: each whole run's wall time and busy share.

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/intervals.h"
#include "lib/report/gpu_processes.h"
#include "lib/report/large_traces.h"
#include "lib/report/overview/columns.h"
#include "lib/report/overview/time_split.h"
#include "lib/report/overview/wall_time.h"
#include "lib/report/overview/wording.h"

namespace gpuprof::impl {
namespace {

struct RecordReach {
  Event span{kEndOfTime, 0, 0, 0};

  void Add(const Event& event) {
    if (!event.timed()) return;
    span.start = std::min(span.start, event.start);
    span.end = std::max(span.end, event.end);
  }
};

struct RunSoFar {
  BusyTime busy;
  RecordReach other_records;
  std::map<std::size_t, RecordReach> work;  // by how many windows had begun at its start
  bool has_earlier_work = false;            // whose time is no part of the wall time

  void Add(const Selection& slice, const Process& process) {
    has_earlier_work |= !process.earlier_work.empty();
    const std::vector<WindowInfo>& windows = process.windows;
    std::size_t begun = 0;
    RecordReach* reach = nullptr;
    slice.ForEachWork(process, [&](Kind, const Event& event) {
      if (!event.timed()) return;
      for (; begun < windows.size() && windows[begun].begin_ns <= event.start; ++begun)
        reach = nullptr;
      if (reach == nullptr) reach = &work[begun];
      reach->Add(event);
      busy.Add(event.start, event.end);
    });
    const auto add = [&](const Event& event) { other_records.Add(event); };
    slice.ForEach(process, Kind::kCall, add);
    slice.ForEach<RangeEvent>(process, Kind::kRange, add);
    slice.ForEach<MemoryEvent>(process, Kind::kUm, add);
  }

  // Wall time depends only on how far the records reach, so a few that reach as far stand for all.
  [[nodiscard]] std::int64_t WallTime(const Selection& outline, const Process& process) const {
    Process reaching;
    reaching.windows = process.windows;
    *reaching.calls.Extend(1) = other_records.span;
    for (const auto& [begun, reach] : work) *reaching.kernels.Extend(1) = reach.span;
    return WallTimeOf(outline, reaching).length();
  }
};

struct RunsSoFar {
  std::map<std::uint64_t, RunSoFar> by_stream;
};

struct WholeRun {
  const Process* process;
  std::int64_t wall_ns, busy_ns;
  CoverageState work;
};

std::vector<WholeRun> WholeRunsOf(const ReportBuilder& report, RunsSoFar& so_far) {
  std::vector<WholeRun> runs;
  if (report.selection.filtered()) return {};
  for (const Process* process : GpuProcessesOf(report.model)) {
    const RunSoFar& run = so_far.by_stream[process->stream_id];
    if (run.has_earlier_work) return {};
    const WholeRun whole{process, run.WallTime(report.selection, *process), run.busy.busy(),
                         StateOf(*process, kGpuWork)};
    const bool recorded = whole.work <= CoverageState::kPartial || !process->calls.empty() ||
                          !process->ranges.empty();
    if (recorded && whole.wall_ns > 0) runs.push_back(whole);
  }
  return runs;
}

std::vector<Answer::Line> LinesOf(const std::vector<WholeRun>& runs) {
  std::vector<Answer::Line> lines;
  std::int64_t longest_ns = 0, wall_ns = 0, busy_ns = 0;
  bool complete = true;
  for (const WholeRun& run : runs) {
    longest_ns = std::max(longest_ns, run.wall_ns);
    if (run.busy_ns == 0) continue;
    AddTo(wall_ns, run.wall_ns);
    AddTo(busy_ns, run.busy_ns);
    complete = complete && run.work == CoverageState::kComplete;
  }
  const bool several = runs.size() > 1;
  if (!runs.empty())
    lines.push_back(
        {"Wall time", TimeText(longest_ns) + (several ? " in the longest process." : ".")});
  if (busy_ns > 0) {
    lines.push_back(
        {"GPU busy", absl::StrCat(ShareText(busy_ns, wall_ns), " of the whole run",
                                  several ? ", over the processes with GPU work" : "",
                                  complete ? "." : ", by the work that was recorded.")});
  }
  lines.push_back(
      {"Not computed",
       absl::StrCat("This trace is too large to read whole, and slices cannot give ",
                    runs.empty() ? "the wall time here, " : "",
                    "the steady state, what limits it, or the findings. For those, choose a short "
                    "time with --time, or raise GPUPROF_READ_LIMIT.")});
  return lines;
}

}  // namespace

void SlicedOverview(ReportBuilder& report) {
  auto& so_far = report.Kept<RunsSoFar>();
  if (report.in_slice()) {
    const Process& process = report.model.processes.front();
    if (!report.selection.filtered())
      so_far.by_stream[process.stream_id].Add(report.selection, process);
    return;
  }
  AddOverviewColumns(report);
  const std::vector<WholeRun> runs = WholeRunsOf(report, so_far);
  for (const WholeRun& run : runs) {
    const bool has_work = run.work <= CoverageState::kPartial;
    report.Row({{"whole run"},
                report.ProcessCell(*run.process),
                {run.wall_ns, If(has_work, Percent(run.busy_ns, run.wall_ns))},
                Cells(1 + kLimits.size())});
  }
  // Without a row, the table would say that nothing ran.
  if (runs.empty())
    report.Row(
        {{"whole run"}, Cells((report.model.processes.size() > 1 ? 4 : 3) + kLimits.size())});
  Answer& answer = report.presentation.answer.emplace();
  answer.lines = LinesOf(runs);
  for (const Answer::Line& line : answer.lines) report.Note(line.AsNote());
}

}  // namespace gpuprof::impl
