#include "absl/strings/str_format.h"
#include "absl/strings/str_split.h"
#include "lib/report/catalog.h"
#include "tools/common.h"
#include "tools/output_path.h"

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
                 "\nArguments follow a colon: rows=N (-1 for all) for any report; base or mangled "
                 "where it names\nkernels; nvtx-name for the cuda_ ones. For example: -r "
                 "um_sum:rows=-1,cuda_gpu_kern_sum:base");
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
    std::vector<ReportRequest> requests;
    for (const std::string& list : reports_) {
      for (const auto name : absl::StrSplit(list, absl::ByAnyChar(", "), absl::SkipEmpty())) {
        const Result<ReportRequest> request = ParseReport({name.data(), name.size()});
        if (!request.ok()) return request.status();
        requests.push_back(*request);
      }
    }
    const Result<Trace> trace = input_.Load();
    if (!trace.ok()) return trace.status();
    const Result<Selection> selection = Selection::Make(*trace, *filter);
    if (!selection.ok()) return selection.status();
    if (requests.empty()) return output_.Write(Summary(*trace, *filter), *style);

    Report report;
    report.notes = Assess(selection->model(), kAllSources).remarks;
    for (const ReportRequest& request : requests)
      report.tables.push_back(RunReport(request, *selection));
    return output_.Write(report, *style);
  }

  InputFlags input_;
  std::vector<std::string> reports_;
  OutputFlags output_;
  FilterFlags filter_;
};

}  // namespace

std::unique_ptr<Command> MakeStats() { return std::make_unique<Stats>(); }

}  // namespace gpuprof::impl
