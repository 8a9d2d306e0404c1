#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/analyze/job_coverage.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {

void CoverageTable(ReportBuilder& report) {
  report.AddKey("Source")
      .Add("State", Unit::kText)
      .Add("Lost", Unit::kCount)
      .Add("Reason", Unit::kText)
      .Add("Remedy", Unit::kText);
  const Coverage coverage = OverallCoverageOf(report.model);
  for (const SourceCoverage& source : coverage.overall) {
    report.Row({{KeyOf(source.source), NameOf(source.state),
                 source.lost ? Cell(static_cast<std::int64_t>(*source.lost)) : Cell(),
                 source.reason, source.remedy}});
  }
  // In full, since a terminal shortens the cells.
  const Assessment all = Assess(report.model, kAllSources);
  for (const auto& notes : {all.notes, all.remarks}) {
    for (const std::string& note : notes) report.Note(note);
  }
  if (!coverage.muted_calls.empty())
    report.Note(
        absl::StrCat("Muted for speed: ", absl::StrJoin(coverage.muted_calls, ", "),
                     ". GPUPROF_API=all records them, as does nsys with --cuda-trace-all-apis."));
}

}  // namespace gpuprof::impl
