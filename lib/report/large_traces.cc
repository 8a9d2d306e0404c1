#include "lib/report/large_traces.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <string>
#include <string_view>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/report/summary.h"

namespace gpuprof::impl {
namespace {

constexpr std::string_view kSlicedReports[] = {"cuda_api_sum",
                                               "cuda_gpu_kern_sum",
                                               "cuda_gpu_kern_gb_sum",
                                               "cuda_gpu_mem_time_sum",
                                               "cuda_gpu_mem_size_sum",
                                               "cuda_gpu_sum",
                                               "cuda_kern_exec_sum",
                                               "nvtx_sum",
                                               "nvtx_gpu_proj_sum",
                                               "nvtx_kern_sum",
                                               "osrt_sum",
                                               "um_sum",
                                               "um_total_sum",
                                               "um_cpu_page_faults_sum",
                                               "um_event_sum",
                                               "um_alloc_sum",
                                               "um_kern_sum",
                                               "um_range_sum",
                                               "range_tree",
                                               "gpu_busy",
                                               "window_sum",
                                               "kern_window_sum",
                                               "rank_sum",
                                               "collective_sum",
                                               "coverage"};

constexpr char kChooseTime[] = "Choose a short time with --time, or raise GPUPROF_READ_LIMIT.";

std::string NotSliced(const ReportSpec& spec) {
  return absl::StrCat("This trace is too large to read whole, and ", spec.name,
                      " cannot be computed in slices.");
}

Table TableWithoutData(const ReportSpec& spec) {
  Table table;
  table.name = spec.name;
  table.title = spec.title;
  table.state = CoverageState::kUnavailable;
  table.notes.push_back(absl::StrCat(NotSliced(spec), " ", kChooseTime));
  return table;
}

Status AddSlice(const ReportRequest& request, const Selection& slice) {
  Table unused;
  ReportBuilder builder(slice, request.args, unused);
  request.spec->build(builder);
  Carry& carry = *request.args.carry;
  carry.short_names = std::move(builder.presentation.short_names);
  carry.undecided |= slice.TakeUndecided() > 0;
  return {};
}

// Gives each request the totals of all the slices.
Result<Selection> AddSlices(const UnreadTrace& unread, const Filter& filter,
                            std::vector<ReportRequest>& requests) {
  std::vector<SliceVisitor> visitors;
  for (ReportRequest& request : requests) {
    request.args.carry = std::make_shared<Carry>();
    visitors.emplace_back([&request](const Selection& slice) { return AddSlice(request, slice); });
  }
  return WalkSlices(unread, filter, visitors);
}

Result<Report> SummaryInSlices(const UnreadTrace& unread, const Filter& filter) {
  // Which sections the summary has is known only afterwards.
  std::vector<ReportRequest> sections = SectionsFor(Model());
  for (const char* report : {"um_alloc_sum", "rank_sum", "collective_sum"})
    sections.insert(sections.begin(), *ParseReport(report));
  ReportSpec overview = *sections.back().spec;
  overview.build = SlicedOverview;
  sections.back().spec = &overview;
  const Result<Selection> outline = AddSlices(unread, filter, sections);
  if (!outline.ok()) return outline.status();
  return Summarize(*outline, [&](ReportRequest section) {
    for (const ReportRequest& added : sections) {
      if (std::string_view(added.spec->name) != section.spec->name) continue;
      section.spec = added.spec;
      section.args.carry = added.args.carry;
      return RunReport(section, *outline);
    }
    return TableWithoutData(*section.spec);
  });
}

}  // namespace

bool RunsInSlices(const ReportSpec& spec) {
  return std::count(std::begin(kSlicedReports), std::end(kSlicedReports), spec.name) != 0;
}

bool NeedsOnlyNearby(const ReportSpec& spec) {
  const std::string_view name = spec.name;
  // A rank's coverage is a column, and decides which ranks are compared.
  if (name == "coverage" || name == "rank_sum") return false;
  // Earlier events tell whose a stray page is, and which calls a kernel of NCCL's carries out.
  if (name == "um_alloc_sum" || name == "collective_sum") return false;
  return RunsInSlices(spec) || name == "cuda_gpu_trace" || name == "kern_occupancy";
}

TimeNeeds TimeNeedsOf(const std::vector<ReportRequest>& requests) {
  TimeNeeds needs{!requests.empty(), false};
  for (const ReportRequest& request : requests) {
    needs.only_nearby = needs.only_nearby && NeedsOnlyNearby(*request.spec);
    needs.all_memory = needs.all_memory || StartsWith(request.spec->name, "mem_");
  }
  return needs;
}

void NoteExcerpt(const Selection& selection, Report& report) {
  if (selection.model().part.role != Part::Role::kExcerpt) return;
  for (Table& table : report.tables) {
    if (NeedsOnlyNearby(*ParseReport(table.name)->spec)) continue;
    table.notes.push_back(absl::StrCat(
        "In a whole read, ", table.name,
        " also draws on the rest of the trace. Here it rests on the records around this time."));
  }
}

Result<Report> ReportInSlices(const UnreadTrace& unread, const Filter& filter,
                              std::vector<ReportRequest> requests) {
  for (const ReportRequest& request : requests) {
    if (!RunsInSlices(*request.spec))
      return Status(kNotInSlices, NotSliced(*request.spec), kChooseTime);
  }
  return Guarded([&]() -> Result<Report> {
    if (requests.empty()) return SummaryInSlices(unread, filter);
    const Result<Selection> outline = AddSlices(unread, filter, requests);
    if (!outline.ok()) return outline.status();
    return RunReports(requests, *outline);
  });
}

}  // namespace gpuprof::impl
