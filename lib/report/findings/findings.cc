#include "lib/report/findings.h"

#include <algorithm>
#include <deque>
#include <iterator>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/report/catalog.h"
#include "lib/report/findings/metric_evidence.h"
#include "lib/report/findings/search.h"

namespace gpuprof::impl {
namespace {

constexpr Sources kWorkAndCalls = kGpuWork | Bit(Source::kApiCalls);
constexpr Sources kMemoryCalls = Bit(Source::kAllocations) | Bit(Source::kApiCalls);
constexpr Sources kFaultTraffic =
    Bit(Source::kUmHostToDevice) | Bit(Source::kUmDeviceToHost) | kUmFaults;

constexpr FindingKind kFindingKinds[] = {
    {"launch_bound", kWorkAndCalls, FindLaunchBound},
    {"sync_in_loop", kWorkAndCalls, FindSyncInLoop},
    {"allocation_in_loop", kGpuWork | kMemoryCalls, FindAllocationInLoop},
    {"serial_copies", kGpuWork, FindSerialCopies},
    {"pageable_copy", kWorkAndCalls, FindPageableCopy},
    {"pageable_async_copy", kWorkAndCalls, FindPageableAsyncCopy},
    {"small_grid", kGpuWork, FindSmallGrid},
    {"leak", kMemoryCalls, FindLeak},
    {"failed_calls", Bit(Source::kApiCalls), FindFailedCalls},
    {"um_ping_pong", kFaultTraffic, FindUmPingPong},
    {"um_on_demand", kFaultTraffic, FindUmOnDemand},
    {"um_thrashing", Bit(Source::kUmThrashing) | Bit(Source::kUmThrottling), FindUmThrashing},
};

struct Suspicion {
  const Search* search;
  Suspect suspect;
};

Finding FindingFrom(const char* kind, const Suspicion& suspicion) {
  const Search& search = *suspicion.search;
  const Suspect& suspect = suspicion.suspect;
  Finding finding{kind, suspect.evidence, suspect.fix, static_cast<double>(suspect.cost_ns)};
  finding.evidence += MetricEvidence(kind, search, suspect);
  if (search.model.processes.size() > 1)
    finding.evidence = absl::StrCat("In ", search.process.Label(), ": ", finding.evidence);
  finding.saving_ns = std::clamp(static_cast<double>(suspect.saving_ns), 0.0, finding.cost_ns);
  finding.range = suspect.witnesses.Range(search.model, search.process);
  finding.location =
      suspect.location.empty() ? suspect.witnesses.Location(search.sites) : suspect.location;
  return finding;
}

// The kinds that rest on a source of which the trace has nothing.
std::vector<std::string> KindsWithoutData(const ReportBuilder& report) {
  std::vector<std::string> kinds;
  for (const FindingKind& kind : kFindingKinds) {
    const auto is_lacking = [&](const SourceRow& row) {
      return (kind.sources & Bit(row.source)) != 0 && !report.Known(Bit(row.source));
    };
    if (std::any_of(std::begin(kSourceTable), std::end(kSourceTable), is_lacking))
      kinds.emplace_back(kind.name);
  }
  return kinds;
}

}  // namespace

absl::Span<const FindingKind> FindingKinds() { return kFindingKinds; }

std::vector<Finding> FindingsOf(const Selection& selection) {
  std::map<std::pair<const FindingKind*, std::string>, Suspicion> costliest;  // by subject
  std::deque<Search> searches;
  for (const Process& process : selection.model().processes) {
    const Search& search = searches.emplace_back(selection, process);
    for (const FindingKind& kind : kFindingKinds) {
      for (const Suspect& suspect : kind.find(search)) {
        const Suspicion suspicion{&search, suspect};
        Suspicion& kept = costliest.try_emplace({&kind, suspect.subject}, suspicion).first->second;
        if (suspect.cost_ns > kept.suspect.cost_ns) kept = suspicion;
      }
    }
  }
  std::vector<Finding> findings;
  findings.reserve(costliest.size());
  for (const auto& [key, suspicion] : costliest)
    findings.push_back(FindingFrom(key.first->name, suspicion));
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.cost_ns > b.cost_ns; });
  return findings;
}

void FindingsTable(ReportBuilder& report) {
  report.AddKey("Kind")
      .Add("Cost", Unit::kNanoseconds)
      .Add("Evidence", Unit::kText)
      .Add("Fix", Unit::kText)
      .Add("Saving", Unit::kNanoseconds)
      .Add("Range", Unit::kText)
      .Add("Location", Unit::kText);
  for (const Finding& finding : FindingsOf(report.selection)) {
    report.Row(
        {{finding.kind, static_cast<std::int64_t>(finding.cost_ns), finding.evidence, finding.fix,
          static_cast<std::int64_t>(finding.saving_ns), If(!finding.range.empty(), finding.range),
          If(!finding.location.empty(), finding.location)}});
  }
  if (const std::vector<std::string> kinds = KindsWithoutData(report); !kinds.empty()) {
    report.Note(absl::StrCat("The trace lacks data for these kinds: ", absl::StrJoin(kinds, ", "),
                             ". The coverage report says why."));
  }
}

}  // namespace gpuprof::impl
