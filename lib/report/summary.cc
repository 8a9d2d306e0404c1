#include <gpuprof/summary.h>

#include <set>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/guard.h"
#include "lib/base/text.h"
#include "lib/report/catalog.h"
#include "lib/report/findings.h"
#include "lib/report/gpu_processes.h"

namespace gpuprof {
namespace impl {
namespace {

constexpr std::size_t kMaxFindings = 5;

struct Section {
  const char* report;
  std::set<std::string> dropped_columns;
};

void DropColumns(const std::set<std::string>& names, Table& table) {
  for (std::size_t i = table.columns.size(); i-- > 0;) {
    if (names.count(table.columns[i].name) == 0) continue;
    const auto at = static_cast<std::ptrdiff_t>(i);
    table.columns.erase(table.columns.begin() + at);
    for (Cells& row : table.rows) row.erase(row.begin() + at);
  }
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

Report Summarize(const Selection& selection) {
  const Model& model = selection.model();
  Report report;
  report.status = model.status;
  if (!model.processes.empty()) report.notes.push_back(Heading(model));
  const Assessment all = Assess(model, kAllSources);
  report.notes.insert(report.notes.end(), all.remarks.begin(), all.remarks.end());

  const std::set<std::string> spread = {"Min", "StdDev"};
  std::vector<Section> sections = {
      {"cuda_api_sum:rows=15", spread},  {"cuda_gpu_kern_sum:rows=15", spread},
      {"cuda_gpu_mem_time_sum", spread}, {"cuda_gpu_mem_size_sum", spread},
      {"range_tree:rows=25", {"Level"}}, {"um_event_sum", {}}};
  if (std::any_of(model.processes.begin(), model.processes.end(),
                  [](const Process& p) { return !p.um.empty(); })) {
    sections.push_back(
        {"um_alloc_sum:rows=10",
         {"Address", "DtoD", "Migrations", "By Fault", "By Driver Prefetch", "By User Prefetch",
          "By Eviction", "By Access Counter", "Thrashing", "Throttling", "Remote Maps"}});
  }
  if (GpuProcessesOf(model).size() > 1) sections.push_back({"rank_sum:rows=10", {}});
  for (const Section& section : sections) {
    DropColumns(section.dropped_columns,
                report.tables.emplace_back(RunReport(*ParseReport(section.report), selection)));
  }
  report.findings = FindingsOf(selection);
  if (report.findings.size() > kMaxFindings) report.findings.resize(kMaxFindings);
  return report;
}

}  // namespace
}  // namespace impl

Report Summary(const Trace& trace, const Filter& filter) {
  const auto failed = [](Status status) { return Report{std::move(status), {}, {}, {}}; };
  return impl::Guarded(
      [&] {
        const Result<impl::Selection> selection = impl::Selection::Make(trace, filter);
        return selection.ok() ? impl::Summarize(*selection) : failed(selection.status());
      },
      failed);
}

}  // namespace gpuprof
