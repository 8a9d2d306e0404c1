#include "lib/expect/read_findings.h"

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/base/names.h"
#include "lib/base/text.h"
#include "lib/report/findings.h"

namespace gpuprof::impl {
namespace {

std::string FindingLines(const std::vector<Finding>& findings) {
  constexpr std::size_t kShown = 8;
  std::string text;
  for (std::size_t i = 0; i < std::min(kShown, findings.size()); ++i) {
    const Finding& finding = findings[i];
    absl::StrAppend(&text, "  ", finding.kind,
                    finding.range.empty() ? "" : " in " + Quoted(finding.range),
                    finding.location.empty() ? "" : " at " + Printable(finding.location), "\n",
                    Wrap(absl::StrCat(finding.evidence, " ", finding.fix), 100, "    ", "    "));
  }
  if (findings.size() > kShown)
    absl::StrAppend(&text, "  and ", findings.size() - kShown, " more\n");
  return text;
}

bool RulesOutAFinding(const Assessment& coverage) {
  return coverage.known() && !coverage.lower_bound && !coverage.unsure && !coverage.bad_times;
}

}  // namespace

Result<Reading> ReadFindings(const std::shared_ptr<const Model>& model, const Query& query) {
  const std::string glob = query.name.value_or("*");
  const Result<Selection> selection = Selection::Make(model, query.criteria);
  if (!selection.ok()) return selection.status();

  Sources sources = 0;
  std::vector<std::string> all_kinds;
  std::vector<std::string> unproven;
  for (const FindingKind& kind : FindingKinds()) {
    all_kinds.emplace_back(kind.name);
    if (!GlobMatch(glob, kind.name)) continue;
    sources |= kind.sources;
    if (!RulesOutAFinding(selection->Coverage(kind.sources | selection->needs())))
      unproven.emplace_back(kind.name);
  }
  if (sources == 0) {
    return Status(StatusCode::kInvalidArgument,
                  absl::StrCat("No kind of finding matches ", Quoted(glob), ". The kinds are ",
                               absl::StrJoin(all_kinds, ", "), "."),
                  Suggest(glob, all_kinds));
  }
  Reading reading{{}, selection->Coverage(sources | selection->needs())};
  if (!reading.coverage.known()) return reading;
  reading.remarks = selection->VerdictNotes();

  std::vector<Finding> findings;
  for (Finding& finding : FindingsOf(*selection)) {
    if (GlobMatch(glob, finding.kind)) findings.push_back(std::move(finding));
  }
  const auto count = static_cast<double>(findings.size());
  Bounds bounds{count, kInfinity};
  if (reading.coverage.unsure) {
    bounds = UnknownBounds();
  } else if (!unproven.empty()) {
    bounds.doubt =
        absl::StrCat("The trace lacks what it takes to rule out ", absl::StrJoin(unproven, ", "),
                     ". Name the other kinds one by one.");
  } else if (selection->TakeUndecided() > 0) {
    bounds.doubt =
        "Some records may or may not belong, and were not looked at. Give worker threads a Range "
        "with a Token, or use During.";
  } else {
    bounds.high = count;
  }
  reading.parts.push_back({nullptr, nullptr, bounds});
  reading.evidence = [lines = FindingLines(findings)](std::size_t, const Reading::Decides&) {
    return lines;
  };
  return reading;
}

}  // namespace gpuprof::impl
