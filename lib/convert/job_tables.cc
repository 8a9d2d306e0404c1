#include "lib/convert/job_tables.h"

#include <algorithm>
#include <iterator>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assemble.h"
#include "lib/analyze/job_coverage.h"
#include "lib/convert/exporters.h"

namespace gpuprof::impl {
namespace {

// A job's size comes from a variable, and may be absurd. `job_size` tells of the rest.
constexpr std::size_t kMaxMissingRankRows = 1 << 14;
constexpr char kRankHasNoTrace[] = "This rank's trace is missing.";

RowOwner OwnerOfRows(const Process& process) {
  return {process.info.host, process.info.pid, process.info.rank};
}

void AppendSentence(const std::string& sentence, std::string& text) {
  absl::StrAppend(&text, text.empty() ? "" : " ", sentence);
}

std::string WhyWorkIsLacking(const Process& process) {
  std::string reasons;
  for (const SourceCoverage& source : CoverageOf(process)) {
    const bool lacking =
        (Bit(source.source) & kGpuWork) != 0 && source.state != CoverageState::kComplete;
    if (lacking && reasons.find(source.reason) == std::string::npos)
      AppendSentence(source.reason, reasons);
  }
  return reasons;
}

RankRow RankRowOf(const Model& model, const Process& process) {
  RankRow row{OwnerOfRows(process)};
  row.state = StateOf(process, kGpuWork);
  if (row.state != CoverageState::kComplete) row.reason = WhyWorkIsLacking(process);
  if (process.windows.front().begin_ns > 0)
    row.start_ns = process.windows.front().begin_ns - model.origin_ns;
  std::int64_t end_ns = 0;
  for (const WindowInfo& window : process.windows) end_ns = std::max(end_ns, window.end_ns);
  if (end_ns > 0 && end_ns < kEndOfTime) row.end_ns = end_ns - model.origin_ns;
  row.driver_only = IsBystander(model, process);
  return row;
}

// The row of the whole trace is a last resort: it has no rank, and so no partition to go to.
bool OnlyWholeTraceShowsGap(const Model& model, Sources sources) {
  const auto complete = [&](const Process& process) {
    return StateOf(process, sources) == CoverageState::kComplete;
  };
  if (model.processes.empty()) return true;
  return !GapsOfWholeTrace(model, sources).empty() && MissingRanks(model, 1).empty() &&
         std::all_of(model.processes.begin(), model.processes.end(), complete);
}

}  // namespace

bool CoverageHasRowsOfWholeTrace(const Model& model) {
  return std::any_of(std::begin(kSourceTable), std::end(kSourceTable), [&](const SourceRow& row) {
    return OnlyWholeTraceShowsGap(model, Bit(row.source));
  });
}

std::string GapsOfWholeTrace(const Model& model, Sources sources) {
  constexpr int kMaxCauses = 12;
  std::string causes;
  int count = 0;
  for (const Gap& gap : model.gaps) {
    if (gap.state == CoverageState::kComplete || (gap.sources & sources) == 0) continue;
    if (++count <= kMaxCauses) AppendSentence(gap.cause, causes);
  }
  if (count > kMaxCauses) absl::StrAppend(&causes, " (and ", count - kMaxCauses, " more)");
  return causes;
}

void ForEachRankRow(const Selection& selection, absl::FunctionRef<void(const RankRow&)> take) {
  const Model& model = selection.model();
  const std::optional<std::int64_t> job_size = UnlessZero(JobSize(model));
  for (const Process& process : model.processes) {
    RankRow row = RankRowOf(model, process);
    row.job_size = job_size;
    take(row);
  }
  for (const int rank : MissingRanks(model, kMaxMissingRankRows))
    take({{{}, {}, rank}, job_size, CoverageState::kUnavailable, kRankHasNoTrace});
  if (OnlyWholeTraceShowsGap(model, kGpuWork))
    take({{}, job_size, Assess(model, kGpuWork).state, GapsOfWholeTrace(model, kGpuWork)});
}

void ForEachCoverageRow(const Selection& selection,
                        absl::FunctionRef<void(const CoverageRow&)> take) {
  const Model& model = selection.model();
  for (const SourceRow& row : kSourceTable) {
    const Sources source = Bit(row.source);
    if (!OnlyWholeTraceShowsGap(model, source)) continue;
    const CoverageState state = Assess(model, source).state;
    take({{}, {row.source, state, std::nullopt, GapsOfWholeTrace(model, source), ""}});
  }
  for (const Process& process : model.processes) {
    for (SourceCoverage& source : AsExported(CoverageOf(process), selection))
      take({OwnerOfRows(process), std::move(source)});
  }
  for (const int rank : MissingRanks(model, kMaxMissingRankRows)) {
    for (const SourceRow& row : kSourceTable) {
      take({{{}, {}, rank},
            {row.source, CoverageState::kUnavailable, std::nullopt, kRankHasNoTrace,
             "Gather every rank's file in one folder."}});
    }
  }
}

}  // namespace gpuprof::impl
