#include "lib/report/diff.h"

#include "absl/strings/numbers.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "tools/common.h"
#include "tools/output_path.h"

namespace gpuprof::impl {
namespace {

class Diff final : public Command {
 public:
  void Define(Flags& flags) override {
    flags.Text("OLD", "", old_path_, "The earlier trace, folder or nsys export");
    flags.Text("NEW", "", new_path_, "The later one");
    flags.Text("--threshold", "PERCENT", threshold_,
               "Fail if a count, a size or a time grew by more than this");
    output_.Define(flags);
    flags.Footer(
        "Exit status: 0 no regression, 1 a regression, 2 a mistake, 3 the traces are too "
        "incomplete to tell.\nWithout --threshold it is 0 or 2.");
  }

  int Run() override {
    std::optional<double> threshold;
    if (!threshold_.empty() &&
        !(absl::SimpleAtod(absl::StripSuffix(threshold_, "%"), &threshold.emplace()) &&
          *threshold >= 0)) {
      return Fail({StatusCode::kInvalidArgument,
                   "--threshold cannot be " + Quoted(threshold_) + ".",
                   "Give a percentage, such as 10."});
    }
    const Result<Style> style = output_.Parse();
    const Result<Trace> before = InputFlags{{old_path_}, ""}.Load();
    const Result<Trace> after = InputFlags{{new_path_}, ""}.Load();
    for (const Status& status : {style.status(), before.status(), after.status(),
                                 CheckTextOutput(output_.path, {old_path_, new_path_})}) {
      if (!status.ok()) return Fail(status);
    }
    Comparison comparison = CompareTraces(*before, *after, threshold);
    const ExitCode code = !threshold                   ? kSuccess
                          : comparison.regressions > 0 ? kFailed
                          : comparison.complete        ? kSuccess
                                                       : kInconclusive;
    if (threshold) {
      comparison.table.notes.push_back(
          code == kInconclusive
              ? "Inconclusive: missing data could hide a regression."
              : absl::StrCat(
                    Counted(static_cast<std::uint64_t>(comparison.regressions), "regression"),
                    " beyond ", *threshold, "%."));
    }
    const Status written = output_.Write({{}, {}, {comparison.table}, {}}, *style);
    return written.ok() ? code : Fail(written);
  }

 private:
  std::string old_path_, new_path_, threshold_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> MakeDiff() { return std::make_unique<Diff>(); }

}  // namespace gpuprof::impl
