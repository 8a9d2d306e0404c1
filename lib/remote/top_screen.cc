#include "lib/remote/top_screen.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <variant>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assessment.h"
#include "lib/base/text.h"
#include "lib/report/presentation.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kMostTopRows = 15;
constexpr std::size_t kFewestTopRows = 3;
// Of the remark that every flight recorder bears, and that the heading says better.
constexpr char kLetOlderRecordsGo[] = "has let its older records go";

ReportRequest TopSection(const char* report, std::vector<std::string> dropped_columns) {
  ReportRequest request = *ParseReport(report);
  request.dropped_columns = std::move(dropped_columns);
  return request;
}

// A short terminal loses the last ones. A narrow one loses columns, or each table would be split
// in two.
std::vector<ReportRequest> UsualTopSections(std::size_t width) {
  std::vector<std::string> details = {"Med", "Min", "StdDev", "Style"};
  std::vector<std::string> range_details = details;
  if (width < 100) {
    details.insert(details.end(), {"Total Time", "Max"});
    range_details.insert(range_details.end(), {"Time", "Total Time"});
  }
  return {TopSection("gpu_busy", {"Summed Time", "Idle Time", "First to Last"}),
          TopSection("cuda_gpu_kern_sum", details),
          TopSection("nvtx_sum:by-operator", range_details),
          TopSection("cuda_gpu_mem_time_sum", details), TopSection("cuda_api_sum", details)};
}

std::int64_t LongestWindowNs(const Model& model) {
  std::int64_t longest_ns = 0;
  for (const Process& process : model.processes) {
    for (const WindowInfo& window : process.windows)
      longest_ns = std::max(longest_ns, window.end_ns - window.begin_ns);
  }
  return longest_ns;
}

// The report's share is of the time from the first work to the last, by which a GPU that ran one
// kernel would be fully busy.
void MakeBusyShareOf(std::int64_t span_ns, Table& table) {
  const auto column = [&](const char* name) {
    const auto named = [&](const Column& c) { return c.name == name; };
    return static_cast<std::size_t>(
        std::find_if(table.columns.begin(), table.columns.end(), named) - table.columns.begin());
  };
  for (std::vector<Cell>& row : table.rows) {
    const auto* busy_ns = std::get_if<std::int64_t>(&row.at(column("Busy Time")));
    Cell& share = row.at(column("Busy"));
    share = {};
    // Work that began before the span counts whole.
    if (busy_ns != nullptr && span_ns > 0)
      share = std::min(100.0, 100.0 * static_cast<double>(*busy_ns) / static_cast<double>(span_ns));
  }
}

std::string RenderTopTable(Table table, std::size_t most_rows, std::size_t width) {
  if (table.rows.size() > most_rows) {
    absl::StrAppend(&table.title, ", ", most_rows, " of ", table.rows.size());
    table.rows.resize(most_rows);
  }
  if (table.state != CoverageState::kComplete)
    absl::StrAppend(&table.title, ": ", NameOf(table.state));
  return Render(table, {Format::kColumn, TimeUnit::kNanoseconds, width});
}

std::size_t CountLines(const std::string& text) {
  return static_cast<std::size_t>(std::count(text.begin(), text.end(), '\n'));
}

std::string CutToLines(const std::string& text, const ScreenSize& size) {
  if (size.lines == 0 || CountLines(text) <= size.lines) return text;
  std::size_t end = 0;
  for (std::size_t kept = 1; kept < size.lines; ++kept) end = text.find('\n', end) + 1;
  const std::string more = Counted(CountLines(text) - size.lines + 1, "more line");
  return absl::StrCat(text.substr(0, end), Shorten(more + " would not fit.", size.width), "\n");
}

// Rows go first, then tables, and the notes last of all.
std::string FitScreen(const std::string& heading, const std::vector<Table>& tables,
                      const std::string& notes, const ScreenSize& size) {
  std::size_t rows = kMostTopRows;
  for (std::size_t shown = tables.size();;) {
    const std::size_t hidden = tables.size() - shown;
    const std::string lacking = hidden == 0 ? "" : "; no room for " + Counted(hidden, "more table");
    std::string screen = Wrap(heading + lacking, size.width, "", "");
    for (std::size_t i = 0; i < shown; ++i)
      screen += "\n" + RenderTopTable(tables[i], rows, size.width);
    if (!notes.empty()) screen += "\n" + notes;
    if (size.lines == 0 || CountLines(screen) <= size.lines) return screen;
    if (rows > kFewestTopRows) {
      --rows;
    } else if (shown > 1) {
      --shown;
      rows = kMostTopRows;
    } else {
      return CutToLines(screen, size);
    }
  }
}

}  // namespace

Result<std::string> TopScreen(const Trace& trace, const std::string& subject,
                              const std::vector<ReportRequest>& reports, const ScreenSize& size) {
  const Result<Selection> selection = Selection::Make(trace, {});
  if (!selection.ok()) return selection.status();
  const Model& model = selection->model();
  if (!model.status.ok()) return model.status;
  const std::int64_t span_ns = LongestWindowNs(model);

  std::vector<Table> tables;
  Sources sources = 0;
  for (ReportRequest request : reports.empty() ? UsualTopSections(size.width) : reports) {
    request.readable_units = true;
    Table table = RunReport(request, *selection);
    sources |= SourcesOf(request, *selection);
    const bool is_devices = reports.empty() && table.name == "gpu_busy";
    if (is_devices) MakeBusyShareOf(span_ns, table);
    // The first table says so if the GPU was idle, and the others need no room to agree.
    const bool says_nothing = table.rows.empty() && table.state == CoverageState::kComplete;
    if (reports.empty() && says_nothing && !is_devices) continue;
    // The tables share most of their gaps, which are told once, below them all.
    for (const std::string& gap : PresentationOf(table).gap_notes)
      table.notes.erase(std::remove(table.notes.begin(), table.notes.end(), gap),
                        table.notes.end());
    tables.push_back(std::move(table));
  }

  std::string notes;
  for (const std::string& gap : selection->Coverage(sources).notes)
    notes += Wrap(gap, size.width, "", "  ");
  // Failed calls are worth telling of under any table.
  for (const std::string& remark : Assess(model, sources | Bit(Source::kApiCalls)).remarks) {
    if (!Contains(remark, kLetOlderRecordsGo)) notes += Wrap(remark, size.width, "", "  ");
  }
  const std::string heading = subject + ": the last " + HumanTime(static_cast<double>(span_ns));
  return FitScreen(heading, tables, notes, size);
}

}  // namespace gpuprof::impl
