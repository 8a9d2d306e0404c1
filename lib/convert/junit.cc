#include "lib/convert/junit.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// U+FFFE and U+FFFF are printable, but XML forbids them.
std::string Xml(const std::string& printable) {
  return absl::StrReplaceAll(printable, {{"&", "&amp;"},
                                         {"<", "&lt;"},
                                         {">", "&gt;"},
                                         {"\"", "&quot;"},
                                         {"\xEF\xBF\xBE", "?"},
                                         {"\xEF\xBF\xBF", "?"}});
}

std::string ResultElement(const CheckedCase& checked) {
  const std::string text = Xml(checked.explanation);
  if (checked.outcome == CheckedCase::Outcome::kPassed)
    return "<system-out>" + text + "</system-out>";
  if (checked.outcome == CheckedCase::Outcome::kFailed)
    return "<failure message=\"failed\">" + text + "</failure>";
  const char* message =
      checked.outcome == CheckedCase::Outcome::kMistake ? "mistake" : "inconclusive";
  return absl::StrCat("<error message=\"", message, "\">", text, "</error>");
}

}  // namespace

CheckedCase::Outcome OutcomeOf(const Verdict& verdict) {
  if (verdict.passed()) return CheckedCase::Outcome::kPassed;
  if (verdict.failed()) return CheckedCase::Outcome::kFailed;
  return verdict.status().ok() ? CheckedCase::Outcome::kInconclusive
                               : CheckedCase::Outcome::kMistake;
}

std::size_t CountOf(const std::vector<CheckedCase>& cases, CheckedCase::Outcome outcome) {
  const auto matches = [&](const CheckedCase& checked) { return checked.outcome == outcome; };
  return static_cast<std::size_t>(std::count_if(cases.begin(), cases.end(), matches));
}

std::string JUnitXml(const std::vector<CheckedCase>& cases) {
  const std::size_t errors = CountOf(cases, CheckedCase::Outcome::kMistake) +
                             CountOf(cases, CheckedCase::Outcome::kInconclusive);
  std::string xml = "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n<testsuites>\n";
  absl::StrAppend(&xml, "<testsuite name=\"gpuprof\" tests=\"", cases.size(), "\" failures=\"",
                  CountOf(cases, CheckedCase::Outcome::kFailed), "\" errors=\"", errors, "\">\n");
  for (const CheckedCase& checked : cases) {
    absl::StrAppend(&xml, "<testcase classname=\"", Xml(Printable(checked.origin)), "\" name=\"",
                    Xml(checked.text), "\" line=\"", checked.line, "\">", ResultElement(checked),
                    "</testcase>\n");
  }
  return xml + "</testsuite>\n</testsuites>\n";
}

}  // namespace gpuprof::impl
