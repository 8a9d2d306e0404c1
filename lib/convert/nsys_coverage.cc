#include "lib/convert/nsys_coverage.h"

#include <string>
#include <vector>

#include "absl/strings/ascii.h"
#include "lib/analyze/assessment.h"
#include "lib/base/text.h"
#include "lib/convert/nsys_diagnostics.h"
#include "lib/convert/nsys_schema.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kMaxStatedBytes = 4096;

CoverageState StateNamed(std::string_view name) {
  for (const CoverageState state :
       {CoverageState::kComplete, CoverageState::kPartial, CoverageState::kOff}) {
    if (name == NameOf(state)) return state;
  }
  return CoverageState::kUnavailable;
}

// nsys's tables can hold only the sources of format 1.0.
Sources SourceKeyed(std::string_view key) {
  for (const SourceRow& row : kSourceTable) {
    if (key == KeyOf(row.source)) return Bit(row.source) & kOriginalSources;
  }
  return 0;
}

// Whether it is one of gpuprof's exports that should hold a copy of its trace.
bool HadTrace(Database& database) {
  bool had = false;
  database.ForEach("META_DATA_EXPORT", {}, [&](const Database::Row& row) {
    if (row.Text("name") == nsys::kTraceKey && row.Text("value") == "true") had = true;
  });
  return had;
}

// From an export of gpuprof's own, in which its ranges have become NVTX. The table does not say in
// what way a source is partial, so nothing is a bound.
WindowInfo StatedCoverage(Database& database) {
  WindowInfo window;
  Sources stated = 0;
  database.ForEach(nsys::kCoverage, {"source", "state"}, [&](const Database::Row& row) {
    const Sources source = SourceKeyed(row.Text("source")) & ~stated;
    if (source == 0) return;
    stated |= source;
    const CoverageState state = StateNamed(row.Text("state"));
    if (state <= CoverageState::kPartial) window.sources |= source;
    if (state == CoverageState::kComplete) return;
    window.gaps.push_back(
        {source, state, std::string(row.Text("reason").substr(0, kMaxStatedBytes)),
         std::string(row.Text("remedy").substr(0, kMaxStatedBytes)), 0, Gap::Effect::kUnsure});
  });
  if (HadTrace(database)) {
    window.Add({window.sources, CoverageState::kPartial,
                "The export was changed after gpuprof wrote it.",
                "Export the trace again, and keep your own changes in new tables.", 0,
                Gap::Effect::kUnsure});
  }
  return window;
}

// nsys writes no table for what did not occur, nor for what it did not trace; with --lazy=false it
// writes empty tables for both. So only rows show that a source was traced.
class InferredCoverage {
 public:
  InferredCoverage(Database& database, Sources seen)
      : database_(database), seen_(seen), diagnostics_(ReadNsysDiagnostics(database)) {}

  WindowInfo Run() {
    AddCuda();
    Claim(Bit(Source::kNvtx), Saw(Bit(Source::kNvtx)) || database_.HasRows(nsys::kNvtx),
          "Capture with --trace=nvtx.");
    Claim(Bit(Source::kRanges), false, "Under nsys, gpuprof's ranges are recorded as NVTX.");
    Claim(kUmSources & ~kMigrations & ~kUmFaults, false, "Record with gpuprof.");
    if (database_.HasRows("CUPTI_ACTIVITY_KIND_GRAPH_TRACE")) {
      window_.Add({kGpuWork, CoverageState::kPartial,
                   "nsys traced CUDA graphs as wholes, without the work inside them.",
                   "Capture with --cuda-graph-trace=node."});
    }
    for (const NsysDiagnostic& diagnostic : diagnostics_) {
      const Sources harmed = diagnostic.sources & window_.sources;
      if (diagnostic.meaning == NsysDiagnostic::Meaning::kLoss && harmed != 0)
        window_.Add({harmed, CoverageState::kPartial, diagnostic.cause});
    }
    return window_;
  }

 private:
  [[nodiscard]] bool Saw(Sources sources) const { return (seen_ & sources) != 0; }

  void AddCuda() {
    const Sources cuda =
        kGpuWork | kCallSources | Bit(Source::kAllocations) | kMigrations | kUmFaults;
    if (!Saw(cuda) && FailCuda(cuda)) return;

    const bool calls = Saw(Bit(Source::kApiCalls));
    Claim(kGpuWork, calls || Saw(kGpuWork), "Capture with --trace=cuda.");
    Claim(kCallSources, calls, "Capture with --trace=cuda.");
    Claim(Bit(Source::kAllocations), Saw(Bit(Source::kAllocations)),
          "Capture with --cuda-memory-usage=true.");
    const NsysDiagnostic* um_failure = FirstAbout(kUmSources);
    if (um_failure != nullptr && !Saw(kUmSources)) {
      window_.Add({kMigrations | kUmFaults, CoverageState::kUnavailable, um_failure->cause});
      return;
    }
    constexpr char kUmRemedy[] =
        "Capture with --cuda-um-cpu-page-faults=true --cuda-um-gpu-page-faults=true.";
    Claim(Bit(Source::kUmCpuFaults), Saw(Bit(Source::kUmCpuFaults)), kUmRemedy);
    Claim(Bit(Source::kUmGpuFaults), Saw(Bit(Source::kUmGpuFaults)), kUmRemedy);
    Claim(kMigrations, Saw(kUmSources), kUmRemedy);
  }

  // For a capture without a single CUDA record. Returns whether it was meant to have some.
  bool FailCuda(Sources cuda) {
    const NsysDiagnostic* reason = FirstAbout(kCuptiSources & kOriginalSources);
    if (reason == nullptr && !AskedForCuda()) return false;
    window_.Add({cuda, CoverageState::kUnavailable,
                 reason != nullptr ? reason->cause : "nsys traced CUDA, and collected nothing.",
                 "Check that the program uses CUDA, and that this nsys supports the driver."});
    return true;
  }

  bool AskedForCuda() {
    bool asked = false;
    database_.ForEach("META_DATA_CAPTURE", {}, [&](const Database::Row& row) {
      if (Contains(row.Text("name"), "CAPTURE_EVENT_TYPE") &&
          absl::AsciiStrToLower(std::string(row.Text("value"))) == "cuda")
        asked = true;
    });
    return asked;
  }

  [[nodiscard]] const NsysDiagnostic* FirstAbout(Sources sources) const {
    for (const NsysDiagnostic& diagnostic : diagnostics_) {
      if (diagnostic.sources == sources) return &diagnostic;
    }
    return nullptr;
  }

  void Claim(Sources sources, bool traced, const char* remedy) {
    if (traced) {
      window_.sources |= sources;
    } else {
      window_.Add({sources, CoverageState::kOff, "The nsys capture did not trace it.", remedy});
    }
  }

  Database& database_;
  Sources seen_;
  std::vector<NsysDiagnostic> diagnostics_;
  WindowInfo window_;
};

}  // namespace

WindowInfo NsysCoverage(Database& database, Sources seen) {
  if (database.HasTable(nsys::kCoverage)) return StatedCoverage(database);
  return InferredCoverage(database, seen).Run();
}

}  // namespace gpuprof::impl
