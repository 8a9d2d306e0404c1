#include "lib/convert/exporters.h"

#include <set>

#include "lib/analyze/assemble.h"
#include "lib/analyze/assessment.h"
#include "lib/analyze/job_coverage.h"

namespace gpuprof::impl {

std::vector<SourceCoverage> ExportedCoverage(const Selection& selection) {
  return AsExported(OverallCoverageOf(selection.model()).overall, selection);
}

std::vector<SourceCoverage> AsExported(std::vector<SourceCoverage> sources,
                                       const Selection& selection) {
  for (SourceCoverage& source : sources) {
    if (!selection.filtered() || source.state > CoverageState::kPartial) continue;
    const bool was_partial = source.state == CoverageState::kPartial;
    source.reason = (was_partial ? source.reason + " " : "") + kFilteredExport;
    source.state = CoverageState::kPartial;
    source.lost.reset();
  }
  return sources;
}

std::vector<std::uint32_t> DistinctPids(const Model& model) {
  std::uint32_t spare = 1 << 22;  // above any of Linux's
  std::set<std::uint32_t> taken = {0};
  std::vector<std::uint32_t> pids;
  for (const Process& process : model.processes) {
    std::uint32_t pid = process.info.pid & 0xFFFFFF;
    while (!taken.insert(pid).second) pid = ++spare;
    pids.push_back(pid);
  }
  return pids;
}

}  // namespace gpuprof::impl
