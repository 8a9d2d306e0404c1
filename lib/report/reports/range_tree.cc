#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/report/catalog.h"
#include "lib/report/range_totals.h"
#include "lib/report/reports/range_notes.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kMaxIndent = 16;

Cells WorkCells(const WorkTotals& work) {
  return {work.kernels, work.memory_ops, work.bytes, work.ns};
}

Cells BranchRow(const ReportBuilder& report, const RangeBranch& branch) {
  const std::string indent(2 * static_cast<std::size_t>(std::min(branch.level, kMaxIndent)), ' ');
  Cells row = {indent + branch.name, branch.level};
  const bool began_here = branch.instances > 0;
  for (const Cells& part :
       {began_here ? Cells{branch.instances, branch.total_ns, branch.self_ns} : Cells(3),
        report.Known(Bit(Source::kAttribution)) ? WorkCells(branch.work) : Cells(4)})
    row.insert(row.end(), part.begin(), part.end());
  return row;
}

TableRows RowsOutsideRanges(const ReportBuilder& report, const RangeTotals& totals) {
  TableRows rows;
  const auto add = [&](const char* name, const WorkTotals& work) {
    if (work.operations() == 0) return;
    Cells& row = rows.emplace_back(Cells{name, {}, {}, {}, {}});
    for (const Cell& cell : WorkCells(work)) row.push_back(cell);
  };
  add(report.Known(kRangeSources) ? "(no range)" : "(ranges were not traced)", totals.outside);
  add("(launch unknown)", totals.launch_unknown);
  return rows;
}

// Marks the `count` branches that matter most, with their parents. The first rows of a deep tree
// would show only one of its boughs.
std::vector<bool> LargestBranches(const std::vector<RangeBranch>& branches, std::size_t count) {
  // A share of the host's time weighs less than the same share of the GPU's.
  constexpr double kWeightOfHostTime = 0.1;
  double most_gpu_ns = 1, most_host_ns = 1;
  for (const RangeBranch& branch : branches) {
    most_gpu_ns = std::max(most_gpu_ns, static_cast<double>(branch.work.ns));
    most_host_ns = std::max(most_host_ns, static_cast<double>(branch.total_ns));
  }
  std::vector<std::pair<double, std::size_t>> ranked(branches.size());
  std::vector<std::size_t> children;  // those whose parents are yet to come, from the back
  for (std::size_t i = branches.size(); i-- > 0;) {
    double weight = static_cast<double>(branches[i].work.ns) / most_gpu_ns +
                    kWeightOfHostTime * static_cast<double>(branches[i].total_ns) / most_host_ns;
    for (; !children.empty() && branches[children.back()].level > branches[i].level;
         children.pop_back())
      weight = std::max(weight, -ranked[children.back()].first);
    children.push_back(i);
    ranked[i] = {-weight, i};
  }
  std::sort(ranked.begin(), ranked.end());
  std::vector<bool> kept(branches.size());
  for (std::size_t i = 0; i < std::min(count, ranked.size()); ++i) kept[ranked[i].second] = true;
  return kept;
}

TerminalRows OperatorRows(const ReportBuilder& report, const RangeTotals& totals) {
  const std::vector<RangeBranch>& branches = totals.operators;
  TableRows rest = RowsOutsideRanges(report, totals);
  const std::size_t all = branches.size() + rest.size();
  const std::size_t room = report.args.rows < 0 ? all : static_cast<std::size_t>(report.args.rows);
  if (rest.size() >= room && all > room) rest.clear();
  const std::vector<bool> kept = LargestBranches(branches, room - rest.size());
  TerminalRows terminal;
  for (std::size_t i = 0; i < branches.size(); ++i) {
    if (kept[i]) terminal.rows.push_back(BranchRow(report, branches[i]));
  }
  terminal.rows.insert(terminal.rows.end(), rest.begin(), rest.end());
  if (all > room) {
    terminal.cut_note = absl::StrCat("These are the largest ", room, " of ", all,
                                     " rows; range_tree:rows=-1 gives all.");
  }
  return terminal;
}

}  // namespace

void RangeTree(ReportBuilder& report) {
  report.AddKey("Range")
      .Add("Level", Unit::kId)
      .Add("Instances", Unit::kCount)
      .Add("Total Time", Unit::kNanoseconds)
      .Add("Self Time", Unit::kNanoseconds);
  report.Add("Kernels", Unit::kCount)
      .Add("Memory Ops", Unit::kCount)
      .Add("Bytes", Unit::kBytes)
      .Add("Summed GPU Time", Unit::kNanoseconds);
  const bool terminal = report.args.names != ReportArgs::Names::kFull;
  const RangeTotals totals = RangeTotalsOf(report, terminal || report.args.by_operator);
  for (const RangeBranch& branch : report.args.by_operator ? totals.operators : totals.branches) {
    report.Row({BranchRow(report, branch)});
    if (branch.instances > 0) continue;
    report.Note(
        "A row without instances holds the work of ranges that began under another parent, or "
        "outside the filter.");
  }
  for (const Cells& row : RowsOutsideRanges(report, totals)) report.Row({row});
  if (terminal) report.presentation.terminal = OperatorRows(report, totals);
  NoteWorkInNoRange(report, totals);
  NoteRangeLimits(report);
}

}  // namespace gpuprof::impl
