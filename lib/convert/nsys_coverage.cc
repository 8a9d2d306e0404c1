#include "lib/convert/nsys_coverage.h"

#include <map>
#include <optional>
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

// nsys's tables can hold only the sources of format 1.0, and OS calls.
Sources SourceKeyed(std::string_view key) {
  for (const SourceRow& row : kSourceTable) {
    if (key == KeyOf(row.source))
      return Bit(row.source) & (kOriginalSources | Bit(Source::kOsCalls));
  }
  return 0;
}

// Whether the export was written with a copy of its trace. Those of release 1.0 do not say.
std::optional<bool> HadTrace(Database& database) {
  std::optional<bool> had;
  database.ForEach("META_DATA_EXPORT", {}, [&](const Database::Row& row) {
    if (row.Text("name") == nsys::kTraceKey) had = row.Text("value") == "true";
  });
  return had;
}

// Only then can a token have carried a range from one thread to another.
bool HasRangesOnSeveralThreads(Database& database) {
  std::map<std::int64_t, std::int64_t> first_thread;  // by process
  bool several = false;
  database.ForEach(nsys::kNvtx, {}, [&](const Database::Row& row) {
    const std::int64_t thread = row.Number("globalTid");
    const std::int64_t first = first_thread.emplace(thread >> nsys::kIdBits, thread).first->second;
    if (thread != first) several = true;
  });
  return several;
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
  const std::optional<bool> had_trace = HadTrace(database);
  if (!had_trace.has_value() && HasRangesOnSeveralThreads(database)) {
    window.Add({Bit(Source::kAttribution), CoverageState::kPartial,
                "An export from gpuprof 1.0 does not say which ranges a token carried to other "
                "threads.",
                "Export the trace again.", 0, Gap::Effect::kUnsure});
  }
  if (had_trace.value_or(false)) {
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
    Claim(Bit(Source::kOsCalls), Saw(Bit(Source::kOsCalls)), "Capture with --trace=osrt.");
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
