#include <optional>
#include <utility>
#include <vector>

#include "absl/strings/str_format.h"
#include "lib/convert/user_files.h"
#include "lib/report/catalog.h"
#include "lib/report/large_traces.h"
#include "tools/common.h"
#include "tools/early_exit.h"

namespace gpuprof::impl {
namespace {

class Stats final : public Command {
 public:
  void Define(Flags& flags) override {
    input_.Define(flags);
    flags.List("-r,--report", "A,B", reports_,
               "These reports instead of the summary; may be repeated");
    output_.Define(flags);
    filter_.Define(flags);
    std::string footer = "Reports:\n";
    for (const ReportSpec& spec : Reports())
      absl::StrAppendFormat(&footer, "  %-24s %s\n", spec.name, spec.description);
    flags.Footer(footer +
                 "\nArguments follow a colon: rows=N (-1 for all) for any report; short, full, "
                 "base or mangled where it\n"
                 "names kernels; nvtx-name for the cuda_ ones; by-operator to add up PyTorch's "
                 "ranges. For example:\n"
                 "-r um_sum:rows=-1,cuda_gpu_kern_sum:full");
  }

  int Run() override {
    const Status status = Print();
    return status.ok() ? kSuccess : Fail(status);
  }

 private:
  [[nodiscard]] Status Print() const {
    const Result<Style> style = output_.Parse();
    const Result<Filter> filter = filter_.Parse();
    for (const Status& status :
         {style.status(), filter.status(), CheckTextOutput(output_.path, input_.paths)}) {
      if (!status.ok()) return status;
    }
    Result<std::vector<ReportRequest>> requests = ParseReports(reports_);
    if (!requests.ok()) return requests.status();
    for (ReportRequest& request : *requests) request.streams = true;
    const Result<UnreadTrace> unread = input_.Open();
    if (!unread.ok()) return unread.status();
    const TimeNeeds needs = TimeNeedsOf(*requests);
    const Result<std::optional<Trace>> trace = ReadUnlessLarge(*unread, *filter, needs);
    if (!trace.ok()) return trace.status();
    if (*trace) return PrintOf(**trace, *filter, *requests, *style);

    const Result<Report> sliced = ReportInSlices(*unread, *filter, *requests);
    if (sliced.ok()) return Write(*sliced, *style);
    if (sliced.status().code() != kNotInSlices) return sliced.status();
    // It may still just fit.
    const Result<Trace> whole = ReadFor(*unread, *filter, needs);
    return whole.ok() ? PrintOf(*whole, *filter, *requests, *style) : sliced.status();
  }

  [[nodiscard]] Status PrintOf(const Trace& trace, const Filter& filter,
                               const std::vector<ReportRequest>& requests,
                               const Style& style) const {
    const Result<Selection> selection = Selection::Make(trace, filter);
    if (!selection.ok()) return selection.status();
    Report report = requests.empty() ? Summary(trace, filter) : RunReports(requests, *selection);
    if (report.status.code() == StatusCode::kResourceExhausted) return report.status;
    NoteExcerpt(*selection, report);
    return Write(std::move(report), style);
  }

  [[nodiscard]] Status Write(Report report, const Style& style) const {
    if (!output_.time_unit.empty()) KeepTimeUnit(report);
    return WriteReport(report, style, output_.path, RemoveOnEarlyExit);
  }

  InputFlags input_;
  std::vector<std::string> reports_;
  OutputFlags output_;
  FilterFlags filter_;
};

}  // namespace

std::unique_ptr<Command> MakeStats() { return std::make_unique<Stats>(); }

}  // namespace gpuprof::impl
