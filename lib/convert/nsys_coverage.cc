#include "lib/convert/nsys_coverage.h"

#include "lib/analyze/assessment.h"
#include "lib/base/text.h"
#include "lib/convert/nsys_schema.h"

namespace gpuprof::impl {
namespace {

// From an export of gpuprof's own, in which its ranges have become NVTX.
WindowInfo StatedCoverage(Database& database) {
  WindowInfo window;
  database.ForEach(nsys::kCoverage, {"source", "state"}, [&](const Database::Row& row) {
    for (std::size_t i = 0; i < kSourceCount; ++i) {
      const auto source = static_cast<Source>(i);
      if (row.Text("source") != KeyOf(source)) continue;
      CoverageState state = CoverageState::kUnavailable;
      for (const CoverageState named :
           {CoverageState::kComplete, CoverageState::kPartial, CoverageState::kOff})
        state = row.Text("state") == NameOf(named) ? named : state;
      if (state <= CoverageState::kPartial) window.sources |= Bit(source);
      if (state == CoverageState::kComplete || window.gaps.size() > 2 * kSourceCount) continue;
      window.gaps.push_back({Bit(source), state, std::string(row.Text("reason").substr(0, 4096)),
                             std::string(row.Text("remedy").substr(0, 4096)), 0,
                             Gap::Effect::kUnsure});
    }
  });
  return window;
}

}  // namespace

WindowInfo NsysCoverage(Database& database, Sources seen) {
  if (database.HasTable(nsys::kCoverage)) return StatedCoverage(database);
  WindowInfo window;
  const auto source = [&](Sources sources, bool traced, const char* remedy) {
    if (traced) {
      window.sources |= sources;
    } else {
      window.Add({sources, CoverageState::kOff, "The nsys capture did not trace it.", remedy});
    }
  };
  // An export has no table for what did not occur, nor for what was not traced.
  const bool calls = database.HasTable(nsys::kCalls);
  source(kGpuWork, calls || (seen & kGpuWork) != 0, "Capture with --trace=cuda.");
  source(kCallSources, calls, "Capture with --trace=cuda.");
  source(Bit(Source::kAllocations), database.HasTable(nsys::kAllocations),
         "Capture with --cuda-memory-usage=true.");
  source(Bit(Source::kNvtx), database.HasTable(nsys::kNvtx), "Capture with --trace=nvtx.");
  source(Bit(Source::kRanges), false, "Under nsys, gpuprof's ranges are recorded as NVTX.");
  constexpr char kUmRemedy[] =
      "Capture with --cuda-um-cpu-page-faults=true --cuda-um-gpu-page-faults=true.";
  source(Bit(Source::kUmCpuFaults), database.HasTable(nsys::kCpuFaults), kUmRemedy);
  source(Bit(Source::kUmGpuFaults), database.HasTable(nsys::kGpuFaults), kUmRemedy);
  source(kMigrations, (seen & kUmSources) != 0, kUmRemedy);
  source(kUmSources & ~kMigrations & ~kUmFaults, false, "Record with gpuprof.");

  if (database.HasTable("CUPTI_ACTIVITY_KIND_GRAPH_TRACE")) {
    window.Add({kGpuWork, CoverageState::kPartial,
                "nsys traced CUDA graphs as wholes, without the work inside them.",
                "Capture with --cuda-graph-trace=node."});
  }
  database.ForEach("DIAGNOSTIC_EVENT", {}, [&](const Database::Row& row) {
    const std::string_view text = row.Text("text");
    if (StartsWith(text, "Not all CUDA events"))
      window.Add({kCuptiSources, CoverageState::kPartial,
                  "nsys warned that it may not have collected all CUDA events."});
    if (StartsWith(text, "Not all NVTX events"))
      window.Add({Bit(Source::kNvtx), CoverageState::kPartial,
                  "nsys warned that it may not have collected all NVTX events."});
  });
  return window;
}

}  // namespace gpuprof::impl
