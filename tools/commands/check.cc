#include <gpuprof/expect.h>

#include <filesystem>
#include <iostream>
#include <sstream>
#include <system_error>
#include <tuple>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/convert/junit.h"
#include "lib/convert/user_files.h"
#include "lib/expect/baseline.h"
#include "lib/expect/first_budget.h"
#include "lib/expect/narrowed.h"
#include "lib/expect/parser.h"
#include "tools/common.h"

namespace gpuprof::impl {
namespace {

using Outcome = CheckedCase::Outcome;

void PrintTotals(const std::vector<CheckedCase>& cases, std::ostream& out) {
  const std::size_t mistakes = CountOf(cases, Outcome::kMistake);
  out << Counted(cases.size(), "expectation") << ": " << CountOf(cases, Outcome::kPassed)
      << " passed, " << CountOf(cases, Outcome::kFailed) << " failed, "
      << CountOf(cases, Outcome::kInconclusive) << " inconclusive";
  if (mistakes > 0) out << ", " << mistakes << " mistaken";
  out << ".\n";
}

ExitCode ExitCodeOf(const std::vector<CheckedCase>& cases) {
  if (CountOf(cases, Outcome::kMistake) > 0) return kMistake;
  if (CountOf(cases, Outcome::kFailed) > 0) return kFailed;
  return CountOf(cases, Outcome::kInconclusive) > 0 ? kInconclusive : kSuccess;
}

class CheckCommand final : public Command {
 public:
  void Define(Flags& flags) override {
    input_.Define(flags);
    flags.List(
        "-e,--expect", "TEXT", texts_,
        "An expectation, such as 'Kernels(\"gemm*\").In(\"step\").Count() == 3'; may be repeated");
    flags.List("--budget", "FILE", budgets_,
               "A file with one expectation a line, or - for standard input; may be repeated");
    flags.Text("--baseline", "FILE", baseline_,
               "Compare the counts and bytes of each range and kernel with this file");
    flags.Switch("--update-baseline", update_baseline_, "Write that file from the trace instead");
    flags.Text("--write-budget", "FILE", new_budget_,
               "Check nothing, but write a first budget from the trace; - for standard output");
    flags.Text("--junit", "FILE", junit_,
               "Also write the verdicts as JUnit XML; - for standard output");
    ranges_.Define(flags);
    flags.Footer(
        "Exit status: 0 all passed, 1 one failed, 2 a mistake in the call or a file, 3 "
        "inconclusive.");
  }

  int Run() override {
    if (!new_budget_.empty()) return WriteBudget();
    // First of all, so that not even a check that is killed leaves an earlier run's verdicts.
    const Status cleared = junit_ == "-" ? Status() : WriteJUnitError("The check did not finish.");
    if (!cleared.ok()) return Fail(cleared);
    if (Status read = ReadExpectations(); !read.ok()) return Refuse(read);
    const Result<Filter> filter = ranges_.Parse();
    if (!filter.ok()) return Refuse(filter.status());
    const Result<Trace> trace = input_.Load();
    if (!trace.ok()) return Refuse(trace.status());

    for (const auto& [origin, line] : expectations_) {
      if (origin != "-e") out() << Printable(origin) << ':' << line.number << ": ";
      Note(Check(*trace, Narrowed(line.expectation, *filter)), origin, line.number, line.text);
    }
    if (!baseline_.empty())
      Note(JudgeBaseline(*trace, baseline_, *filter, update_baseline_), baseline_, 1, "baseline");
    PrintTotals(cases_, out());
    const Status written = WriteJUnit(cases_);
    return written.ok() ? ExitCodeOf(cases_) : Fail(written);
  }

  int Refuse(const Status& mistake) override {
    std::ignore = WriteJUnitError(mistake.ToString());  // the mistake is the one to report
    return Fail(mistake);
  }

 private:
  // For people. It gives way where standard output is for a program.
  [[nodiscard]] std::ostream& out() const { return junit_ == "-" ? std::cerr : std::cout; }

  [[nodiscard]] int WriteBudget() const {
    const bool checks = !texts_.empty() || !budgets_.empty() || !baseline_.empty();
    if (checks || update_baseline_ || !junit_.empty()) {
      return Fail({StatusCode::kInvalidArgument, "--write-budget checks nothing.",
                   "Give the checks in a call of their own."});
    }
    if (std::error_code error; new_budget_ != "-" && std::filesystem::exists(new_budget_, error)) {
      return Fail({StatusCode::kInvalidArgument,
                   Quoted(new_budget_) + " exists, and would be lost.",
                   "Choose another name, or remove it."});
    }
    const Result<Filter> filter = ranges_.Parse();
    if (!filter.ok()) return Fail(filter.status());
    const Result<Trace> trace = input_.Load();
    if (!trace.ok()) return Fail(trace.status());
    const Result<std::string> budget = FirstBudget(*trace, *filter);
    const Status written = budget.ok() ? WriteText(new_budget_, *budget) : budget.status();
    if (written.ok()) return kSuccess;
    Fail(written);
    return written.code() == StatusCode::kFailedPrecondition ? kInconclusive : kMistake;
  }

  void Note(const Verdict& verdict, const std::string& origin, int line, const std::string& text) {
    std::ostringstream explanation;
    explanation << verdict;
    cases_.push_back(
        {origin, static_cast<std::size_t>(line), text, OutcomeOf(verdict), explanation.str()});
    out() << explanation.str();
  }

  [[nodiscard]] Status WriteJUnit(const std::vector<CheckedCase>& cases) const {
    if (junit_.empty()) return {};
    if (junit_ == "-") return WriteText(junit_, JUnitXml(cases));
    if (Status spared = CheckTextOutput(junit_, input_.paths); !spared.ok()) return spared;
    if (Status spared = CheckNotAnInput(junit_, budgets_); !spared.ok()) return spared;
    if (Status spared = CheckNotAnInput(junit_, {baseline_}); !spared.ok()) return spared;
    return WriteText(junit_, JUnitXml(cases));
  }

  [[nodiscard]] Status WriteJUnitError(const std::string& why) const {
    return WriteJUnit({{"gpuprof", 0, "gpuprof check", Outcome::kMistake, why}});
  }

  Status Add(std::string_view text, const std::string& origin) {
    Result<std::vector<BudgetLine>> lines = ParseNonEmptyBudget(text, origin);
    if (!lines.ok()) return lines.status();
    for (BudgetLine& line : *lines) expectations_.emplace_back(origin, std::move(line));
    return {};
  }

  Status ReadExpectations() {
    if (update_baseline_ && baseline_.empty())
      return {StatusCode::kInvalidArgument, "There is no baseline to update.", "Give --baseline."};
    if (baseline_ == "-")
      return {StatusCode::kInvalidArgument, "A baseline must be a file.", "Give its path."};
    if (texts_.empty() && budgets_.empty() && baseline_.empty()) {
      return {StatusCode::kInvalidArgument, "There is nothing to check.",
              "Give -e, --budget or --baseline."};
    }
    for (const std::string& text : texts_) {
      if (Status added = Add(text, "-e"); !added.ok()) return added;
    }
    for (const std::string& path : budgets_) {
      const Result<std::string> text = ReadText(path, kMaxBudgetBytes);
      if (!text.ok()) return text.status();
      if (Status added = Add(*text, path); !added.ok()) return added;
    }
    return {};
  }

  InputFlags input_;
  RangeFlags ranges_;
  std::vector<std::string> texts_, budgets_;
  std::string baseline_, new_budget_, junit_;
  bool update_baseline_ = false;
  std::vector<std::pair<std::string, BudgetLine>> expectations_;  // each with its origin
  std::vector<CheckedCase> cases_;
};

}  // namespace

std::unique_ptr<Command> MakeCheck() { return std::make_unique<CheckCommand>(); }

}  // namespace gpuprof::impl
