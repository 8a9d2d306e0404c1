#include "lib/report/summary.h"

#include <gpuprof/summary.h>

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/analyze/collectives.h"
#include "lib/analyze/counter_totals.h"
#include "lib/analyze/device_samples.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/report/catalog.h"
#include "lib/report/gpu_processes.h"

namespace gpuprof {
namespace impl {
namespace {

ReportRequest SectionOf(const char* report, std::vector<std::string> dropped_columns = {}) {
  ReportRequest request = *ParseReport(report);
  request.dropped_columns = std::move(dropped_columns);
  request.readable_units = true;
  return request;
}

std::string Heading(const Model& model) {
  std::set<std::string> devices;
  std::size_t windows = 0;
  for (const Process& process : model.processes) {
    for (const DeviceInfo& device : process.info.devices) devices.insert(Printable(device.name));
    windows += process.windows.size();
  }
  const ProcessInfo& first = model.processes.front().info;
  std::vector<std::string> parts;
  if (model.processes.size() > 1) {
    parts.push_back(Counted(model.processes.size(), "process"));
  } else {
    parts.push_back(absl::StrCat(Printable(first.program), first.program.empty() ? "" : ", ",
                                 model.processes.front().Label()));
  }
  if (windows > model.processes.size()) parts.push_back(Counted(windows, "window"));
  parts.insert(parts.end(), devices.begin(), devices.end());
  if (!first.cupti_version.empty()) parts.push_back("CUPTI " + Printable(first.cupti_version));
  if (!first.driver_version.empty())
    parts.push_back("driver for CUDA " + Printable(first.driver_version));
  if (!first.producer.empty()) parts.push_back("recorded by " + Printable(first.producer));
  return absl::StrJoin(parts, ", ") + ".";
}

}  // namespace

// Programs may take a summary's tables by their places, so new ones go to the end.
std::vector<ReportRequest> SectionsFor(const Model& model) {
  const std::vector<std::string> spread = {"Min", "StdDev"};
  ReportRequest memory_times = SectionOf("cuda_gpu_mem_time_sum", spread);
  memory_times.args.with_throughput = true;
  std::vector<ReportRequest> sections = {SectionOf("cuda_api_sum:rows=15", spread),
                                         SectionOf("cuda_gpu_kern_sum:rows=15", spread),
                                         memory_times,
                                         SectionOf("cuda_gpu_mem_size_sum", spread),
                                         SectionOf("range_tree:rows=25", {"Level"}),
                                         SectionOf("um_event_sum")};
  if (std::any_of(model.processes.begin(), model.processes.end(),
                  [](const Process& p) { return !p.um.empty(); })) {
    sections.push_back(SectionOf(
        "um_alloc_sum:rows=10",
        {"Address", "DtoD", "Migrations", "By Fault", "By Driver Prefetch", "By User Prefetch",
         "By Eviction", "By Access Counter", "Thrashing", "Throttling", "Remote Maps"}));
  }
  const bool collectives = HasCollectives(model);
  if (GpuProcessesOf(model).size() > 1) {
    sections.push_back(SectionOf("rank_sum:rows=10"));
    if (!collectives)
      sections.back().dropped_columns = {"Collective Time", "Waiting", "Waited For", "Came Last"};
  }
  if (Claims(model, Source::kCounters)) {
    sections.push_back(SectionOf("range_counters:rows=25", {"Instances", "Instructions"}));
    if (HasFlops(model)) sections.push_back(SectionOf("roofline:rows=25"));
  }
  if (Claims(model, Source::kHotLines))
    sections.push_back(SectionOf("hot_lines:rows=15", {"Reason's Share"}));
  const auto declares_work = [](const Process& p) { return !p.Wide(Kind::kDeclaredWork).empty(); };
  if (std::any_of(model.processes.begin(), model.processes.end(), declares_work))
    sections.push_back(SectionOf("range_rates:rows=10", {"Bytes", "FLOPs"}));
  if (TellsOfMetrics(model)) {
    const std::vector<std::string> details = {"Instances", "GPU Ops", "Own Samples", "Tensor"};
    sections.push_back(SectionOf("kern_metrics:rows=10", details));
    if (std::any_of(model.processes.begin(), model.processes.end(),
                    [](const Process& p) { return !p.ranges.empty(); }))
      sections.push_back(SectionOf("range_metrics:rows=10", details));
  }
  if (collectives) sections.push_back(SectionOf("collective_sum", spread));
  sections.push_back(SectionOf("overview"));
  return sections;
}

Report Summarize(const Selection& selection,
                 absl::FunctionRef<Table(const ReportRequest&)> table_of) {
  const Model& model = selection.model();
  const std::vector<ReportRequest> sections = SectionsFor(model);
  Report report = RunReports({}, selection);
  for (const ReportRequest& section : sections) report.tables.push_back(table_of(section));
  report.findings = PresentationOf(report.tables.back()).answer->findings;
  report.status = model.status;
  if (!model.processes.empty()) report.notes.insert(report.notes.begin(), Heading(model));

  Sources sources = 0;
  for (const ReportRequest& section : sections) sources |= SourcesOf(section, selection);
  Table& overview = report.tables.back();
  Presentation presentation = PresentationOf(overview);
  presentation.answer->gaps_of_summary = selection.Coverage(sources).notes;
  overview.presentation = std::make_shared<const Presentation>(std::move(presentation));
  return report;
}

}  // namespace impl

Report Summary(const Trace& trace, const Filter& filter) {
  const auto failed = [](Status status) { return Report{std::move(status), {}, {}, {}}; };
  return impl::Guarded(
      [&] {
        const Result<impl::Selection> selection = impl::Selection::Make(trace, filter);
        if (!selection.ok()) return failed(selection.status());
        return impl::Summarize(*selection, [&](const impl::ReportRequest& section) {
          return impl::RunReport(section, *selection);
        });
      },
      failed);
}

}  // namespace gpuprof
