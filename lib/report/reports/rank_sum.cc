// Each rank's work, and the rank that holds the job up.

#include <algorithm>
#include <deque>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/collectives.h"
#include "lib/analyze/rank_waits.h"
#include "lib/base/text.h"
#include "lib/report/catalog.h"
#include "lib/report/gpu_processes.h"
#include "lib/report/reports/gpu_load.h"

namespace gpuprof::impl {
namespace {

// What one process's work adds up to.
struct RankWork {
  RankWork(const Process& process, const Part& part) : unseen(process, part), load(unseen) {}
  RankWork(const RankWork&) = delete;
  RankWork& operator=(const RankWork&) = delete;

  UnseenTime unseen;
  GpuLoad load;
  std::int64_t last_end_ns = 0;
  std::optional<std::int64_t> collective_ns;
  std::vector<RankCollectives::Kernel> collectives;
};

struct JobWork {
  std::map<std::uint64_t, RankWork> by_stream;
  std::set<std::string, std::less<>> names;  // of the collectives' operations and groups

  // A slice's names go with its model.
  std::string_view Keep(std::string_view name) {
    const auto found = names.find(name);
    return found != names.end() ? *found : *names.emplace(name).first;
  }
};

struct RankRow {
  const Process* process;
  CoverageState state;
  GpuLoad load;
  std::int64_t last_end_ns = 0;
  std::optional<std::int64_t> collective_ns;
  RankWaits waits{};

  [[nodiscard]] bool whole() const { return state == CoverageState::kComplete; }
  // A rank that was cut short would only look fast.
  [[nodiscard]] bool comparable() const {
    return whole() && (load.operations > 0 || process->info.rank);
  }
};

void AddWorkOfRanks(const ReportBuilder& report, JobWork& job) {
  CollectiveKernels kernels(report.model);
  for (const Process& process : report.model.processes) {
    const auto [entry, added] =
        job.by_stream.try_emplace(process.stream_id, process, report.model.part);
    RankWork& rank = entry->second;
    if (!added) rank.unseen.AddSlice(process, report.model.part);
    report.selection.ForEachWork(process, [&](Kind kind, const Event& work) {
      rank.load.Add(kind, work);
      if (!work.timed()) return;
      rank.last_end_ns = std::max(rank.last_end_ns, work.end);
      if (kind != Kind::kKernel || kernels.OperationOf(work).empty()) return;
      rank.collectives.push_back({work.start, work.end, job.Keep(kernels.OperationOf(work)),
                                  job.Keep(kernels.GroupOf(work))});
      if (!rank.collective_ns) rank.collective_ns = 0;
      AddTo(*rank.collective_ns, work.duration());
    });
  }
}

struct JobRows {
  std::deque<RankRow> rows;
  JobWaits waits;  // in the order of the rows
};

JobRows MeasureRanks(const Model& model, JobWork& job) {
  std::deque<RankRow> rows;
  std::vector<RankCollectives> collectives;
  for (const Process* process : GpuProcessesOf(model)) {
    RankWork& work = job.by_stream.at(process->stream_id);
    rows.push_back(
        {process, StateOf(*process, kGpuWork), work.load, work.last_end_ns, work.collective_ns});
    collectives.push_back({process->info.rank, process->info.host, std::move(work.collectives)});
  }
  JobWaits waits = FindRankWaits(collectives);
  for (std::size_t i = 0; i < rows.size(); ++i) rows[i].waits = waits.ranks[i];
  return {std::move(rows), std::move(waits)};
}

std::string RankTime(std::int64_t ns) { return HumanTime(static_cast<double>(ns)); }

std::string TheWorstIs(const RankRow& row) {
  const std::string& host = row.process->info.host;
  return absl::StrCat("The worst is ", row.process->Label(), host.empty() ? "" : " on ",
                      Printable(host));
}

// Empty if no collective was found on two ranks.
std::string JudgeByCollectives(const std::deque<RankRow>& rows, const JobWaits& waits) {
  if (waits.ambiguous) {
    return "The collectives end at different times on different ranks. The trace does not tell "
           "whether those are separate groups or their clocks disagree, so who waits for whom is "
           "unknown.";
  }
  std::vector<const RankRow*> order;
  for (const RankRow& row : rows) {
    if (row.waits.matched > 0) order.push_back(&row);
  }
  if (order.size() < 2) return "";
  std::stable_sort(order.begin(), order.end(), [](const RankRow* a, const RankRow* b) {
    return a->waits.waited_for_ns > b->waits.waited_for_ns;
  });
  const RankRow& worst = *order[0];
  const RankRow& next = *order[1];
  const std::int64_t waited_for_ns = worst.waits.waited_for_ns;
  if (waited_for_ns == 0) return "No rank waits for another in the collectives.";
  if (!FindStraggler(waits.ranks)) {
    const bool late_with_others = worst.waits.alone_ns < waited_for_ns / 2;
    if (late_with_others) {
      return "No one rank can be blamed for the waiting in the collectives: several come last "
             "at about the same time.";
    }
    return absl::StrCat("No one rank holds up the collectives: the others wait ",
                        RankTime(waited_for_ns), " for ", worst.process->Label(), ", and ",
                        RankTime(next.waits.waited_for_ns), " for ", next.process->Label(), ".");
  }
  return absl::StrCat(TheWorstIs(worst), ": the others wait for it. It came last to ",
                      WithCommas(worst.waits.came_last), " of the ",
                      Counted(static_cast<std::uint64_t>(worst.waits.matched), "collective"),
                      " found on other ranks too, and held them up for ", RankTime(waited_for_ns),
                      ".");
}

// The rank with the most of something, and how much more that is than the others' median.
struct RankLead {
  const RankRow* row;
  std::int64_t lead;
};

template <class F>
RankLead LeaderIn(std::vector<const RankRow*> rows, F measure) {
  std::stable_sort(rows.begin(), rows.end(),
                   [&](const RankRow* a, const RankRow* b) { return measure(*a) > measure(*b); });
  return {rows[0], measure(*rows[0]) - measure(*rows[(rows.size() + 1) / 2])};
}

// Without collectives, a wait is on the host and does not show. What shows is who takes longest.
// There must be two rows or more.
std::string JudgeByTimes(const std::vector<const RankRow*>& rows, const Statistics& busy) {
  // What a loaded host's scheduler can do to any rank.
  constexpr std::int64_t kJitterNs = 20000000;
  const std::int64_t skew_ns = busy.max - busy.min;
  const bool evenly_busy = static_cast<double>(skew_ns) <= busy.median / 10;

  const auto [slowest, longer_ns] =
      LeaderIn(rows, [](const RankRow& row) { return row.load.time.span(); });
  const bool idles = longer_ns > std::max(2 * skew_ns, slowest->load.time.span() / 10);
  if (idles && (evenly_busy || longer_ns >= kJitterNs)) {
    return absl::StrCat(TheWorstIs(*slowest), ": it takes ", RankTime(longer_ns),
                        " longer from its first work to its last, mostly with its GPU idle.");
  }

  // A rank that began after the others had ended is of another run.
  const auto [latest, later_ns] =
      LeaderIn(rows, [](const RankRow& row) { return row.last_end_ns; });
  const std::int64_t others_end_ns = latest->last_end_ns - later_ns;
  const bool ran_beside_them = latest->process->windows.front().begin_ns < others_end_ns;
  if (evenly_busy && ran_beside_them && later_ns > std::max(2 * skew_ns, kJitterNs))
    return absl::StrCat(TheWorstIs(*latest), ": its last work ends ", RankTime(later_ns),
                        " later.");

  if (static_cast<double>(skew_ns) <= busy.median / 100) return "No rank stands out.";
  return TheWorstIs(*LeaderIn(rows, [](const RankRow& row) { return row.load.time.busy(); }).row) +
         ".";
}

void NoteWorstRank(ReportBuilder& report, const std::deque<RankRow>& rows, const JobWaits& waits,
                   const std::vector<const RankRow*>& comparable, const Statistics& busy) {
  std::string verdict = JudgeByCollectives(rows, waits);
  if (comparable.size() < 2) {
    if (!verdict.empty()) report.Note(verdict);
    return;
  }
  // Busy time includes the waiting in collectives, so it would blame the rank that waits.
  const bool communicates =
      std::any_of(rows.begin(), rows.end(), [](const RankRow& row) { return row.collective_ns; });
  if (verdict.empty()) {
    verdict = communicates
                  ? "No collective was found on two ranks, so who waits for whom is unknown."
                  : JudgeByTimes(comparable, busy);
  }
  report.Note(absl::StrCat("The skew in GPU busy time is ", RankTime(busy.max - busy.min),
                           ", from ", RankTime(busy.min), " to ", RankTime(busy.max),
                           " around a median of ", HumanTime(busy.median), ". ", verdict));
}

}  // namespace

void RankSum(ReportBuilder& report) {
  report.Add("Rank", Unit::kId)
      .Add("Host", Unit::kText)
      .AddKey("PID", Unit::kId)
      .Add("Coverage", Unit::kText)
      .Add("Kernels", Unit::kCount);
  for (const char* name : {"Summed Time", "Busy Time", "First to Last"})
    report.Add(name, Unit::kNanoseconds);
  report.Add("Busy vs Median", Unit::kPercent);
  for (const char* name : {"Collective Time", "Waiting", "Waited For"})
    report.Add(name, Unit::kNanoseconds);
  report.Add("Came Last", Unit::kCount);

  auto& job = report.Kept<JobWork>();
  AddWorkOfRanks(report, job);
  if (report.in_slice()) return;
  const auto [rows, waits] = MeasureRanks(report.model, job);
  std::vector<const RankRow*> comparable;
  Samples busy_times;
  for (const RankRow& row : rows) {
    if (!row.comparable()) continue;
    comparable.push_back(&row);
    busy_times.Add(row.load.time.busy());
  }
  const Statistics busy = busy_times.Summarize().value_or(Statistics{});
  for (const RankRow& row : rows) {
    const ProcessInfo& info = row.process->info;
    const GpuLoad& load = row.load;
    const bool known = row.state <= CoverageState::kPartial;
    const bool matched = row.waits.matched > 0;
    report.Row(
        {{info.rank ? Cell(*info.rank) : Cell(), info.host, info.pid, NameOf(row.state),
          If(known, load.kernels), If(known, load.summed_ns), If(known, load.time.busy()),
          If(known, load.time.span()),
          If(row.whole(), Percent(static_cast<double>(load.time.busy()), busy.median))},
         {row.collective_ns ? Cell(*row.collective_ns) : Cell(), If(matched, row.waits.waiting_ns),
          If(matched, row.waits.waited_for_ns), If(matched, row.waits.came_last)}});
  }
  report.Sort({{"Waited For", true}, {"Busy Time", true}});
  NoteWorstRank(report, rows, waits, comparable, busy);
}

}  // namespace gpuprof::impl
