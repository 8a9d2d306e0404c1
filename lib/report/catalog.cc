#include "lib/report/catalog.h"

#include <gpuprof/summary.h>

#include <algorithm>
#include <map>
#include <memory>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_split.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/base/units.h"
#include "lib/report/id_names.h"

namespace gpuprof {
namespace impl {
namespace {

constexpr Sources kKernels = Bit(Source::kKernels);
constexpr Sources kCalls = Bit(Source::kApiCalls);
constexpr Sources kAllocations = Bit(Source::kAllocations);
constexpr Sources kSamples = Bit(Source::kGpuMetrics);
constexpr Sources kMemoryOps = Bit(Source::kCopies) | Bit(Source::kMemsets) | kMigrations;
constexpr Sources kAttributed = kRangeSources | Bit(Source::kAttribution);
constexpr Sources kUmTraffic =
    Bit(Source::kUmHostToDevice) | Bit(Source::kUmDeviceToHost) | kUmFaults;

constexpr char kNoKernels[] = "No kernel ran.";
constexpr char kNoMemoryOps[] = "No memory was copied, set or migrated.";
constexpr char kNoWork[] = "The GPU did no work.";
constexpr char kNoUm[] = "No managed memory faulted or migrated.";

constexpr ReportSpec kReports[] = {
    {"cuda_api_sum", "CUDA API calls", "time in each runtime and driver call", CudaApiSum, kCalls,
     "No CUDA call was made."},
    {"cuda_gpu_kern_sum", "Kernels", "time in each kernel", CudaGpuKernSum, kKernels, kNoKernels,
     true},
    {"cuda_gpu_kern_gb_sum", "Kernels by grid and block", "the same, apart for each launch shape",
     CudaGpuKernGbSum, kKernels, kNoKernels, true},
    {"cuda_gpu_mem_time_sum", "Memory operations by time", "time in copies, memsets and migrations",
     CudaGpuMemTimeSum, kMemoryOps, kNoMemoryOps},
    {"cuda_gpu_mem_size_sum", "Memory operations by size",
     "sizes of copies, memsets and migrations", CudaGpuMemSizeSum, kMemoryOps, kNoMemoryOps},
    {"cuda_gpu_sum", "Kernels and memory operations", "time in both, in one table", CudaGpuSum,
     kKernels | kMemoryOps, kNoWork, true},
    {"cuda_gpu_trace", "GPU trace", "every kernel and memory operation, in order", CudaGpuTrace,
     kKernels | kMemoryOps, kNoWork, true},
    {"cuda_kern_exec_sum", "Kernel launch and execution",
     "total (T), call (A), queue (Q) and kernel (K) times", CudaKernExecSum,
     kKernels | kCalls | Bit(Source::kAttribution), kNoKernels, true},
    {"nvtx_sum", "Ranges", "host time in each range", NvtxSum, kRangeSources,
     "No range was opened."},
    {"nvtx_gpu_proj_sum", "Ranges projected onto the GPU",
     "the GPU span of the work that each range launched", NvtxGpuProjSum, kGpuWork | kAttributed,
     "No range launched GPU work."},
    {"nvtx_kern_sum", "Kernels by range", "each range's kernels", NvtxKernSum,
     kKernels | kAttributed, kNoKernels, true},
    {"osrt_sum", "OS calls", "time in each operating-system call that held up a thread", OsrtSum,
     Bit(Source::kOsCalls), "No OS call held up a thread."},
    {"um_sum", "Unified Memory by address", "migrations and faults at each address", UmSum,
     kUmTraffic, kNoUm, false, 10},
    {"um_total_sum", "Unified Memory totals", "bytes migrated and faults, in one row", UmTotalSum,
     kUmTraffic, kNoUm},
    {"um_cpu_page_faults_sum", "CPU page faults by source line", "the host code that faulted",
     UmCpuPageFaultsSum, Bit(Source::kUmCpuFaults), "The CPU took no fault on managed memory."},
    {"um_event_sum", "Unified Memory", "all eight counters, by cause", UmEventSum, kUmSources,
     kNoUm},
    {"um_alloc_sum", "Unified Memory by allocation",
     "bytes, faults, stalls and causes for each allocation", UmAllocSum, kUmSources, kNoUm},
    {"um_kern_sum", "Unified Memory by kernel", "the same for each kernel", UmKernSum,
     kUmSources | kKernels, kNoUm, true},
    {"um_range_sum", "Unified Memory by range", "the same for each innermost range", UmRangeSum,
     kUmSources | kAttributed, kNoUm},
    {"um_ping_pong", "Unified Memory ping-pong",
     "memory that goes back and forth, and who pulls it", UmPingPong, kUmTraffic,
     "No memory went to a GPU and back more than once.", true},
    {"range_tree", "Ranges and the GPU work that they launched",
     "nested ranges with self time, total time and GPU work", RangeTree, kGpuWork | kAttributed,
     "No range was opened, and the GPU did no work."},
    {"captured_ranges", "Graph work by the ranges at its capture",
     "the work that graphs replayed, by the ranges open at its capture", CapturedRanges,
     kGpuWork | kAttributed, "No graph gave the GPU work."},
    {"range_rates", "Rates of the work that ranges declared",
     "GB/s, GFLOP/s and shares of the peak, from declared work", RangeRates, kGpuWork | kAttributed,
     "No range called DeclareBytes or DeclareFlops."},
    {"gpu_busy", "GPU busy time", "busy time against summed time, for each device", GpuBusy,
     kGpuWork, kNoWork},
    {"gpu_gaps", "GPU idle gaps", "the longest idle gaps, and what the host was doing", GpuGaps,
     kGpuWork | kCalls, "The GPU was never idle between its first and last work.", true, 10},
    {"window_sum", "Windows", "each window's work, and how long attaching and detaching took",
     WindowSum, kGpuWork, "Nothing was recorded."},
    {"kern_window_sum", "Kernels by window", "each kernel's time from window to window",
     KernWindowSum, kKernels, kNoKernels, true},
    {"call_sites", "Call sites", "the lines that wait, copy, allocate, launch and fail",
     CallSitesTable, kCalls, "No call waited, copied, allocated, launched or failed.", true},
    {"mem_peak", "Peak memory", "the most memory allocated at once", MemPeak, kAllocations,
     "No memory was allocated."},
    {"mem_unfreed", "Unfreed allocations", "allocations still alive at the end", MemUnfreed,
     kAllocations, "Every allocation that was made was freed."},
    {"kern_occupancy", "Theoretical occupancy", "each kernel's occupancy, and what limits it",
     KernOccupancy, kKernels, kNoKernels, true},
    {"gpu_metrics", "GPU metrics", "each device's traffic and activity", GpuMetrics, kSamples,
     "No device was sampled."},
    {"kern_metrics", "Kernels by GPU metrics",
     "each kernel's GB/s and occupancy, and what binds it", KernMetrics, kSamples | kKernels,
     kNoKernels, true},
    {"range_metrics", "Ranges by GPU metrics", "the same for the work that each range launched",
     RangeMetrics, kSamples | kGpuWork | kAttributed, "No range launched GPU work."},
    {"range_counters", "Counters by range",
     "each range's exact counters, and what is wrong with it", RangeCountersTable,
     Bit(Source::kCounters), "No range was counted."},
    {"roofline", "Roofline", "each counted range's FLOPs per byte, and its share of the roof",
     Roofline, Bit(Source::kCounters), "No range was counted."},
    {"counter_sum", "Counters by metric", "every counted metric of each range, by ncu's name",
     CounterSum, Bit(Source::kCounters), "No range was counted."},
    {"hot_lines", "Hot lines", "each kernel's stalls by source line, and their reasons", HotLines,
     Bit(Source::kHotLines), "No sample fell in a kernel.", true},
    {"rank_sum", "Processes and ranks", "each rank's work, and the rank that the others wait for",
     RankSum, kGpuWork, kNoWork},
    {"collective_sum", "Collectives", "each collective's count, bytes and time, and what is hidden",
     CollectiveSum, kKernels, "No collective of NCCL's ran."},
    {"overview", "Overview", "wall time, GPU busy share, what limits the run, and the findings",
     Overview, kGpuWork | kCalls, "Nothing ran."},
    {"findings", "Findings", "what costs time, with evidence and a fix", FindingsTable,
     kGpuWork | kCalls | kUmTraffic, "Nothing stands out."},
    {"coverage", "Coverage", "the state of every source, and why", CoverageTable, 0, ""},
};

Status ParseArgument(std::string_view argument, const ReportSpec& spec, ReportArgs& args) {
  if (StartsWith(argument, "rows=")) {
    const std::optional<std::int64_t> rows =
        argument == "rows=-1" ? -1 : ParseCount(argument.substr(5));
    if (rows) {
      args.rows = *rows;
      return {};
    }
  }
  using Names = ReportArgs::Names;
  constexpr std::pair<std::string_view, Names> kSpellings[] = {{"base", Names::kBase},
                                                               {"mangled", Names::kMangled},
                                                               {"short", Names::kShort},
                                                               {"full", Names::kFull}};
  const std::string_view report = spec.name;
  const bool prefixes = spec.names_kernels && StartsWith(report, "cuda_");
  const bool groups =
      prefixes || StartsWith(report, "nvtx_") || report == "range_tree" || report == "um_range_sum";
  std::string known = "rows=N (-1 for all)";
  const auto is = [&](bool taken, std::string_view name) {
    if (taken) known.append(", ").append(name);
    return taken && argument == name;
  };
  for (const auto& [name, names] : kSpellings) {
    if (!is(spec.names_kernels || (report == "range_tree" && names == Names::kFull), name))
      continue;
    args.names = names;
    return {};
  }
  if (is(prefixes, "nvtx-name")) {
    args.range_prefix = true;
  } else if (is(groups, "by-operator")) {
    args.by_operator = true;
  } else {
    return {StatusCode::kInvalidArgument,
            absl::StrCat("The report ", spec.name, " has no argument ", Quoted(argument), "."),
            absl::StrCat("It takes ", known, ".")};
  }
  return {};
}

void DropColumns(const std::vector<std::string>& names, Table& table, Presentation& presentation) {
  for (std::size_t i = table.columns.size(); i-- > 0;) {
    if (std::count(names.begin(), names.end(), table.columns[i].name) == 0) continue;
    const auto at = static_cast<std::ptrdiff_t>(i);
    table.columns.erase(table.columns.begin() + at);
    for (Cells& row : table.rows) row.erase(row.begin() + at);
    if (!presentation.terminal) continue;
    for (Cells& row : presentation.terminal->rows) row.erase(row.begin() + at);
  }
}

// Those of rows that were cut would only fill the JSON.
void DropUnusedShortNames(const RowStream& rows, Presentation& presentation) {
  std::map<std::string, std::string> used;
  rows([&](const Cells& row) {
    for (const Cell& cell : row) {
      if (const auto* text = std::get_if<std::string>(&cell))
        used.insert(presentation.short_names.extract(*text));
    }
    return true;
  });
  presentation.short_names = std::move(used);
}

// What a table's stream uses.
struct RunningReport {
  RunningReport(const ReportRequest& request, const Selection& selection)
      : args(request.args),
        table{request.spec->name, request.spec->title, {}, {}, CoverageState::kUnavailable, {}},
        builder(selection, args, table) {}

  ReportArgs args;
  Table table;
  ReportBuilder builder;
};

// Goes through the report's stream once, which also gathers the short names of its kernels. Returns
// how many rows it has, but at most one more than `limit`.
std::size_t DrainStream(ReportBuilder& builder, std::size_t limit, bool keep_rows) {
  std::size_t count = 0;
  builder.stream()([&](const Cells& row) {
    if (keep_rows) builder.Row({row});
    return ++count <= limit;
  });
  return count;
}

RowStream FirstRowsOf(std::shared_ptr<const RunningReport> report, std::size_t limit) {
  return [report = std::move(report), limit](RowVisitor visit) {
    std::size_t count = 0;
    report->builder.stream()([&](const Cells& row) { return count++ < limit && visit(row); });
  };
}

void AddCoverage(const ReportRequest& request, const Selection& selection, bool had_rows,
                 Table& table, Presentation& presentation) {
  const ReportSpec& spec = *request.spec;
  const Sources sources = SourcesOf(request, selection);
  if (sources == 0) {
    table.state = Assess(selection.model(), kAllSources).state;
    return;
  }
  const Assessment assessment = selection.Coverage(sources);
  table.state = assessment.state;
  const bool undecided_in_slices = request.args.carry && request.args.carry->undecided;
  const bool undecided = selection.TakeUndecided() > 0 || undecided_in_slices;
  std::vector<std::string> notes;
  if (!had_rows && assessment.known() && !assessment.lower_bound && !undecided) {
    notes.push_back(selection.filtered() ? absl::StrCat("Within the filter: ", spec.zero)
                                         : spec.zero);
  } else if (!had_rows) {
    notes.emplace_back(assessment.known()
                           ? "Nothing was recorded for this table, but that may not be all:"
                           : "No data.");
    presentation.no_data_note = notes.back();
  }
  if ((sources & (kKernels | kUmSources)) != 0) {
    if (std::string note = selection.UnmatchedKernelNote(); !note.empty())
      notes.push_back(std::move(note));
  }
  for (std::string& note : selection.NarrowingNotes()) notes.push_back(std::move(note));
  notes.insert(notes.end(), assessment.notes.begin(), assessment.notes.end());
  presentation.gap_notes = assessment.notes;
  if (undecided) {
    table.state = std::max(table.state, CoverageState::kPartial);
    notes.emplace_back(
        "The filter left out records that may belong: their call or time is missing, they fall in "
        "several kernels, or a thread with no range launched them meanwhile.");
    if (!selection.criteria().in.empty())
      notes.emplace_back("To take what any thread launched while a range was open, use --during.");
  }
  table.notes.insert(table.notes.begin(), notes.begin(), notes.end());
}

}  // namespace

absl::Span<const ReportSpec> Reports() { return kReports; }

Result<ReportRequest> ParseReport(std::string_view text) {
  const std::vector<std::string> parts = absl::StrSplit(std::string(text), ':');
  ReportRequest request;
  std::vector<std::string> names;
  for (const ReportSpec& spec : kReports) {
    if (parts[0] == spec.name) request.spec = &spec;
    names.emplace_back(spec.name);
  }
  if (request.spec == nullptr) {
    const std::string hint = Suggest(parts[0], names);
    return Status(StatusCode::kInvalidArgument, "There is no report " + Quoted(parts[0]) + ".",
                  hint.empty() ? "`gpuprof stats --help` lists them." : hint);
  }
  request.args.rows = request.spec->default_rows;
  for (std::size_t i = 1; i < parts.size(); ++i) {
    if (Status parsed = ParseArgument(parts[i], *request.spec, request.args); !parsed.ok())
      return parsed;
  }
  return request;
}

Result<std::vector<ReportRequest>> ParseReports(const std::vector<std::string>& lists) {
  std::vector<ReportRequest> requests;
  for (const std::string& list : lists) {
    for (const auto name : absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty())) {
      const Result<ReportRequest> request = ParseReport({name.data(), name.size()});
      if (!request.ok()) return request.status();
      requests.push_back(*request);
    }
  }
  return requests;
}

Sources SourcesOf(const ReportRequest& request, const Selection& selection) {
  Sources sources = request.spec->sources | (request.args.range_prefix ? kAttributed : 0);
  if ((sources & kRangeSources) != 0)
    sources = (sources & ~kRangeSources) | RangeSourcesOf(selection.model());
  return sources == 0 ? 0 : sources | selection.needs();
}

Table RunReport(const ReportRequest& request, const Selection& selection) {
  const ReportSpec& spec = *request.spec;
  const auto running = std::make_shared<RunningReport>(request, selection);
  ReportBuilder& builder = running->builder;
  spec.build(builder);
  const std::size_t limit =
      request.args.rows < 0 ? SIZE_MAX : static_cast<std::size_t>(request.args.rows);
  const std::size_t count =
      builder.stream() ? DrainStream(builder, limit, !request.streams) : running->table.rows.size();

  Table table = std::move(running->table);
  Presentation presentation = std::exchange(builder.presentation, {});
  if (builder.stream() && request.streams) presentation.stream = FirstRowsOf(running, limit);
  const RowStream rows = presentation.stream ? presentation.stream : StreamOf(table.rows);
  AddCoverage(request, selection, count > 0, table, presentation);
  if (count > limit) {
    presentation.cut_note =
        absl::StrCat("These are the first ", limit, " rows; ", spec.name, ":rows=-1 gives all.");
    table.notes.push_back(presentation.cut_note);
    table.rows.resize(std::min(limit, table.rows.size()));
    DropUnusedShortNames(rows, presentation);
  }
  DropColumns(request.dropped_columns, table, presentation);
  if (request.readable_units) presentation.readable_sizes = presentation.readable_times = true;
  if (presentation.terminal) presentation.terminal->stand_for = Fingerprint(table.rows);
  NameIds(selection.model(), table.columns, rows, presentation);
  table.presentation = std::make_shared<const Presentation>(std::move(presentation));
  return table;
}

Report RunReports(const std::vector<ReportRequest>& requests, const Selection& selection) {
  Report report;
  report.notes = Assess(selection.model(), kAllSources).remarks;
  for (const ReportRequest& request : requests) {
    const Table& table = report.tables.emplace_back(RunReport(request, selection));
    if (const auto& answer = PresentationOf(table).answer) report.findings = answer->findings;
  }
  return report;
}

}  // namespace impl

Result<Table> Tabulate(const Trace& trace, std::string_view report, const Filter& filter) {
  return impl::Guarded([&]() -> Result<Table> {
    const Result<impl::ReportRequest> request = impl::ParseReport(report);
    if (!request.ok()) return request.status();
    const Result<impl::Selection> selection = impl::Selection::Make(trace, filter);
    if (!selection.ok()) return selection.status();
    return impl::RunReport(*request, *selection);
  });
}

}  // namespace gpuprof
