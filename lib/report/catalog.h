// Every report. To add one, write its function in reports/, declare it here, and give it a row in
// catalog.cc.
#pragma once

#include <gpuprof/summary.h>

#include <string>
#include <string_view>
#include <vector>

#include "absl/types/span.h"
#include "lib/report/report_builder.h"

namespace gpuprof::impl {

using ReportFunction = void(ReportBuilder&);
// nsys's.
ReportFunction CudaApiSum, CudaGpuKernSum, CudaGpuKernGbSum, CudaGpuMemTimeSum, CudaGpuMemSizeSum,
    CudaGpuSum, CudaGpuTrace, CudaKernExecSum, NvtxSum, NvtxGpuProjSum, NvtxKernSum, OsrtSum, UmSum,
    UmTotalSum, UmCpuPageFaultsSum;
// gpuprof's own.
ReportFunction Overview, UmEventSum, UmAllocSum, UmKernSum, UmRangeSum, UmPingPong, RangeTree,
    CapturedRanges, RangeRates, GpuBusy, GpuGaps, WindowSum, KernWindowSum, CallSitesTable, MemPeak,
    MemUnfreed, KernOccupancy, RankSum, CollectiveSum, FindingsTable, CoverageTable;
// From the hardware counters.
ReportFunction GpuMetrics, KernMetrics, RangeMetrics, RangeCountersTable, Roofline, CounterSum,
    HotLines;

struct ReportSpec {
  const char* name;
  const char* title;
  const char* description;
  ReportFunction* build;
  Sources sources;   // that it rests on
  const char* zero;  // what no rows means, when the sources are complete
  bool names_kernels = false;
  std::int64_t default_rows = -1;
};

absl::Span<const ReportSpec> Reports();

struct ReportRequest {
  const ReportSpec* spec = nullptr;
  ReportArgs args;
  // For a section of the summary.
  std::vector<std::string> dropped_columns{};
  bool readable_units = false;
  // A report with a row for each record then makes them as they are rendered. Its table holds none,
  // and is good only while the selection lives.
  bool streams = false;
};

// "name[:argument]..."
Result<ReportRequest> ParseReport(std::string_view text);
// Each of `lists` holds any number of those, with commas or spaces between them.
Result<std::vector<ReportRequest>> ParseReports(const std::vector<std::string>& lists);

// Those that its table rests on, under this filter.
Sources SourcesOf(const ReportRequest& request, const Selection& selection);

Table RunReport(const ReportRequest& request, const Selection& selection);
// The tables, after the trace's remarks, and the findings if the overview is among them.
Report RunReports(const std::vector<ReportRequest>& requests, const Selection& selection);

}  // namespace gpuprof::impl
