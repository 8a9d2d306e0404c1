#include <fcntl.h>
#include <gpuprof/expect.h>

#include <iostream>
#include <sstream>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "lib/base/file.h"
#include "lib/base/text.h"
#include "lib/expect/parser.h"
#include "tools/common.h"
#include "tools/output_path.h"

namespace gpuprof::impl {
namespace {

struct Case {
  std::string origin;
  BudgetLine line;
  ExitCode code = kSuccess;
  std::string explanation{};
};

// The text is printable already.
std::string Xml(const std::string& text) {
  return absl::StrReplaceAll(text, {{"&", "&amp;"},
                                    {"<", "&lt;"},
                                    {">", "&gt;"},
                                    {"\"", "&quot;"},
                                    {"\xEF\xBF\xBE", "?"},
                                    {"\xEF\xBF\xBF", "?"}});
}

int CountOf(const std::vector<Case>& cases, ExitCode code) {
  return static_cast<int>(
      std::count_if(cases.begin(), cases.end(), [&](const Case& c) { return c.code == code; }));
}

// An inconclusive verdict is an error, not a skip, so that CI does not pass on it.
Status WriteJUnit(const std::vector<Case>& cases, const std::string& path) {
  AtomicFile file(path);
  file.Write(
      absl::StrCat("<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n<testsuite "
                   "name=\"gpuprof\" tests=\"",
                   cases.size(), "\" failures=\"", CountOf(cases, kFailed), "\" errors=\"",
                   CountOf(cases, kMistake) + CountOf(cases, kInconclusive), "\">\n"));
  for (const Case& c : cases) {
    const char* tag = c.code == kSuccess ? "system-out" : c.code == kFailed ? "failure" : "error";
    const char* message = c.code == kSuccess   ? ""
                          : c.code == kFailed  ? " message=\"failed\""
                          : c.code == kMistake ? " message=\"mistake\""
                                               : " message=\"inconclusive\"";
    file.Write(absl::StrCat("<testcase classname=\"", Xml(Printable(c.origin)), "\" name=\"",
                            Xml(c.line.text), "\" line=\"", c.line.number, "\"><", tag, message,
                            ">", Xml(c.explanation), "</", tag, "></testcase>\n"));
  }
  file.Write("</testsuite>\n</testsuites>\n");
  return file.Commit();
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
    flags.Text("--junit", "FILE", junit_, "Also write the verdicts as JUnit XML");
    flags.Footer(
        "Exit status: 0 all passed, 1 one failed, 2 a mistake in the call or a file, 3 "
        "inconclusive.");
  }

  int Run() override {
    for (const Status& status :
         {ReadCases(), CheckTextOutput(junit_, input_.paths), CheckNotAnInput(junit_, budgets_)}) {
      if (!status.ok()) return Fail(status);
    }
    const Result<Trace> trace = input_.Load();
    if (!trace.ok()) return Fail(trace.status());
    for (Case& c : cases_) {
      const Verdict verdict = Check(*trace, c.line.expectation);
      c.code = verdict.passed()        ? kSuccess
               : verdict.failed()      ? kFailed
               : verdict.status().ok() ? kInconclusive
                                       : kMistake;
      std::ostringstream text;
      text << verdict;
      c.explanation = text.str();
      std::cout << (c.origin == "-e" ? ""
                                     : absl::StrCat(Printable(c.origin), ":", c.line.number, ": "))
                << c.explanation;
    }
    const int mistakes = CountOf(cases_, kMistake);
    std::cout << Counted(cases_.size(), "expectation") << ": " << CountOf(cases_, kSuccess)
              << " passed, " << CountOf(cases_, kFailed) << " failed, "
              << CountOf(cases_, kInconclusive) << " inconclusive"
              << (mistakes > 0 ? absl::StrCat(", ", mistakes, " mistaken") : "") << ".\n";
    if (const Status written = junit_.empty() ? Status() : WriteJUnit(cases_, junit_);
        !written.ok())
      return Fail(written);
    for (const ExitCode code : {kMistake, kFailed, kInconclusive}) {
      if (CountOf(cases_, code) > 0) return code;
    }
    return kSuccess;
  }

 private:
  Status Add(std::string_view text, const std::string& origin) {
    Result<std::vector<BudgetLine>> lines = ParseBudget(text, origin);
    if (lines.ok() && lines->empty())
      return {StatusCode::kInvalidArgument,
              Printable(origin) + " has no expectation, and a check of nothing would always pass.",
              "Add one."};
    for (BudgetLine& line : *lines) cases_.push_back({origin, std::move(line)});
    return lines.status();
  }

  Status ReadCases() {
    if (texts_.empty() && budgets_.empty())
      return {StatusCode::kInvalidArgument, "There is nothing to check.", "Give -e or --budget."};
    for (const std::string& text : texts_) {
      if (Status added = Add(text, "-e"); !added.ok()) return added;
    }
    for (const std::string& path : budgets_) {
      const Result<std::shared_ptr<File>> file =
          File::Open(path == "-" ? "/dev/stdin" : path, O_RDONLY);
      const Result<std::string> text =
          file.ok() ? (*file)->ReadAll(kMaxBudgetBytes) : file.status();
      if (Status added = text.ok() ? Add(*text, path) : text.status(); !added.ok()) return added;
    }
    return {};
  }

  InputFlags input_;
  std::vector<std::string> texts_, budgets_;
  std::string junit_;
  std::vector<Case> cases_;
};

}  // namespace

std::unique_ptr<Command> MakeCheck() { return std::make_unique<CheckCommand>(); }

}  // namespace gpuprof::impl
