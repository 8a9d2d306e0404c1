// Which processes a trace should show, and which it lacks.

#include <algorithm>
#include <deque>
#include <set>
#include <string>
#include <string_view>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assemble.h"
#include "lib/analyze/job_coverage.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// "2, 5-9"
std::string ListAbsent(const std::set<int>& present, std::int64_t ranks) {
  constexpr int kMaxRuns = 20;
  std::string text;
  std::int64_t next = 0;
  int runs = 0;
  const auto absent_until = [&](std::int64_t end) {
    if (end <= next) return;
    ++runs;
    if (runs > kMaxRuns + 1) return;
    const std::string run = end - next == 1 ? absl::StrCat(next) : absl::StrCat(next, "-", end - 1);
    absl::StrAppend(&text, text.empty() ? "" : ", ", runs > kMaxRuns ? "..." : run);
  };
  for (const int rank : present) {
    absent_until(rank);
    next = std::int64_t{rank} + 1;
  }
  absent_until(ranks);
  return text;
}

// Whether it has a record of any source but the API calls.
bool HasMoreThanCalls(const Model& model, const Process& process) {
  bool any = false;
  for (const KindRow& row : kKindTable) {
    WithRecords(process, row.kind, [&](const auto& records) {
      any = any || (row.kind != Kind::kCall && !records.empty() &&
                    SourceOf(row.kind, model.ShapeOf(records[0])));
    });
  }
  return any;
}

// Whether a call does no more than load the driver or ask about the devices.
bool OnlyLooks(const Model& model, const Event& call) {
  const std::string_view name = PlainCallName(model.NameOf(call));
  return name == "cuInit" || Contains(name, "Get") || Contains(name, "DeviceTotalMem");
}

// The limits of Unified Memory are the machine's, and no failure of one process.
bool RecordingFailed(const WindowInfo& window) {
  return std::any_of(window.gaps.begin(), window.gaps.end(), [](const Gap& gap) {
    const bool failed =
        gap.state == CoverageState::kPartial || gap.state == CoverageState::kUnavailable;
    return failed && gap.cause != kNoEnd && (gap.sources & ~kUmSources) != 0;
  });
}

std::set<int> PresentRanks(const Model& model) {
  std::set<int> present;
  for (const Process& process : model.processes) {
    if (process.info.rank) present.insert(*process.info.rank);
  }
  return present;
}

// One rank's file that is named on its own was chosen, but a folder stands for the job.
bool OneRankWasChosen(const Model& model, const std::set<int>& present) {
  return present.size() == 1 && !model.whole_job;
}

// Each conversion of another tool's file is a new process, unlike a copy of gpuprof's own packets.
// So two exports of one run, or a trace beside its cut copy, give two that began at the same time.
void DoubtRepeatedProcesses(Model& model) {
  std::set<std::tuple<std::optional<int>, std::string_view, std::uint32_t, std::int64_t>> seen;
  for (const Process& process : model.processes) {
    const ProcessInfo& info = process.info;
    const bool recorded_by_gpuprof = StartsWith(info.producer, "gpuprof");
    if (recorded_by_gpuprof || info.pid == 0 || process.windows.empty()) continue;
    if (seen.emplace(info.rank, info.host, info.pid, process.windows.front().begin_ns).second)
      continue;
    model.gaps.push_back({kAllSources, CoverageState::kPartial,
                          absl::StrCat("Two files seem to hold the same recording of process ",
                                       info.pid, ", whose records then count twice."),
                          "Give only one of them.", 0, Gap::Effect::kUnsure});
    return;
  }
}

}  // namespace

bool IsBystander(const Model& model, const Process& process) {
  if (HasMoreThanCalls(model, process)) return false;
  // A flight recorder that was killed has written nothing, whatever it did.
  if (process.windows.empty() && process.calls.empty()) return false;
  if (std::any_of(process.windows.begin(), process.windows.end(), RecordingFailed)) return false;
  return std::all_of(process.calls.begin(), process.calls.end(),
                     [&](const Event& call) { return OnlyLooks(model, call); });
}

void DropBystanders(Model& model) {
  bool any_work = false;
  std::set<int> working_ranks;
  for (const Process& process : model.processes) {
    if (!HasGpuWork(process)) continue;
    any_work = true;
    if (process.info.rank) working_ranks.insert(*process.info.rank);
  }
  if (!any_work) return;
  std::deque<Process> kept;
  for (Process& process : model.processes) {
    // An idle rank is news. A rank's helper only inherited its number.
    const bool is_rank = process.info.rank && working_ranks.count(*process.info.rank) == 0;
    if (is_rank || !IsBystander(model, process)) kept.push_back(std::move(process));
  }
  const std::size_t dropped = model.processes.size() - kept.size();
  model.processes = std::move(kept);
  if (dropped == 0) return;
  model.gaps.push_back(
      {Bit(Source::kApiCalls), CoverageState::kComplete,
       absl::StrCat("This leaves out ", dropped, dropped == 1 ? " process" : " processes",
                    " that did no more than load the driver.")});
}

std::int64_t JobSize(const Model& model) {
  std::int64_t ranks = 0;
  for (const Process& process : model.processes) {
    if (!process.info.rank) continue;
    ranks =
        std::max({ranks, std::int64_t{process.info.ranks}, std::int64_t{*process.info.rank} + 1});
  }
  return ranks;
}

std::vector<int> MissingRanks(const Model& model, std::size_t limit) {
  const std::set<int> present = PresentRanks(model);
  if (OneRankWasChosen(model, present)) return {};
  const std::int64_t ranks = JobSize(model);
  std::vector<int> missing;
  for (int rank = 0; rank < ranks && missing.size() < limit; ++rank) {
    if (present.count(rank) == 0) missing.push_back(rank);
  }
  return missing;
}

void CheckRanks(Model& model) {
  DoubtRepeatedProcesses(model);
  const std::set<int> present = PresentRanks(model);
  const std::int64_t ranks = JobSize(model);
  if (static_cast<std::int64_t>(present.size()) == ranks) return;
  const bool chosen = OneRankWasChosen(model, present);
  model.gaps.push_back({kAllSources, chosen ? CoverageState::kComplete : CoverageState::kPartial,
                        absl::StrCat("This holds ", present.size(), " of the job's ", ranks,
                                     " ranks. Missing: ", ListAbsent(present, ranks), "."),
                        chosen ? "To see the whole job, gather every rank's file in one folder."
                               : "Gather every rank's file in one folder, or name one rank's file "
                                 "to judge that rank alone."});
}

}  // namespace gpuprof::impl
