#include "lib/report/diff.h"

#include <cmath>

#include "absl/strings/numbers.h"
#include "absl/strings/strip.h"
#include "lib/base/text.h"
#include "lib/convert/user_files.h"
#include "lib/report/presentation.h"
#include "tools/common.h"
#include "tools/early_exit.h"

namespace gpuprof::impl {
namespace {

Result<std::optional<double>> ParsePercentFlag(const std::string& flag, const std::string& text) {
  if (text.empty()) return std::optional<double>();
  double percent = 0;
  const bool is_number = absl::SimpleAtod(absl::StripSuffix(text, "%"), &percent);
  if (is_number && std::isfinite(percent) && percent >= 0) return std::optional(percent);
  return Status(StatusCode::kInvalidArgument, flag + " cannot be " + Quoted(text) + ".",
                "Give a percentage, such as 10.");
}

ExitCode ExitCodeOf(Comparison::Outcome outcome) {
  if (outcome == Comparison::Outcome::kRegression) return kFailed;
  return outcome == Comparison::Outcome::kInconclusive ? kInconclusive : kSuccess;
}

class DiffCommand final : public Command {
 public:
  void Define(Flags& flags) override {
    flags.Text("OLD", "", old_path_, "The earlier trace or folder");
    flags.Text("NEW", "", new_path_, "The later one");
    flags.Text("--threshold", "PERCENT", threshold_,
               "Fail if a count, a size or a time grew by more than this");
    flags.Text("--floor", "PERCENT", floor_,
               "Ignore a change smaller than this share of the selected time, or than the spread "
               "between instances; also judge calls, idle time and wall time");
    flags.Switch("--counts-only", counts_only_, "Compare counts and sizes, and no times");
    flags.Switch("--all", all_, "List every change, as CSV, TSV and JSON always do");
    output_.Define(flags);
    filter_.Define(flags);
    flags.Footer(
        "Exit status: 0 no regression, 1 a regression, 2 a mistake, 3 the traces are too "
        "incomplete to tell.\nWithout --threshold it is 0 or 2.");
  }

  int Run() override {
    const Result<Style> style = output_.Parse();
    if (!style.ok()) return Fail(style.status());
    const Result<DiffOptions> options = OptionsFor(style->format);
    if (!options.ok()) return Fail(options.status());
    const Result<Trace> before = InputFlags{{old_path_}, ""}.Load();
    const Result<Trace> after = InputFlags{{new_path_}, ""}.Load();
    for (const Status& status :
         {before.status(), after.status(), CheckTextOutput(output_.path, {old_path_, new_path_})}) {
      if (!status.ok()) return Fail(status);
    }
    const Result<Comparison> comparison = StreamedDiff(*before, *after, *options);
    if (!comparison.ok()) return Fail(comparison.status());
    Report report;
    report.tables.push_back(comparison->table);
    if (!output_.time_unit.empty()) KeepTimeUnit(report);
    const Status written = WriteReport(report, *style, output_.path, RemoveOnEarlyExit);
    return written.ok() ? ExitCodeOf(comparison->outcome) : Fail(written);
  }

 private:
  [[nodiscard]] Result<DiffOptions> OptionsFor(Format format) const {
    const auto threshold = ParsePercentFlag("--threshold", threshold_);
    const auto floor = ParsePercentFlag("--floor", floor_);
    const Result<Filter> filter = filter_.Parse();
    for (const Status& status : {threshold.status(), floor.status(), filter.status()}) {
      if (!status.ok()) return status;
    }
    const bool for_programs =
        format == Format::kCsv || format == Format::kTsv || format == Format::kJson;
    return DiffOptions{*threshold, *floor, counts_only_, all_ || for_programs, *filter};
  }

  std::string old_path_, new_path_, threshold_, floor_;
  bool counts_only_ = false;
  bool all_ = false;
  FilterFlags filter_;
  OutputFlags output_;
};

}  // namespace

std::unique_ptr<Command> MakeDiff() { return std::make_unique<DiffCommand>(); }

}  // namespace gpuprof::impl
