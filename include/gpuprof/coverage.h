// How much of each source a trace holds. Missing data is never reported as zero.
//
//   auto kernels = gpuprof::CoverageOf(trace).Of(gpuprof::Source::kKernels);
//   if (kernels.state != gpuprof::CoverageState::kComplete) std::cerr << kernels << '\n';
#pragma once

#include <gpuprof/trace.h>
#include <gpuprof/version.h>

#include <cstdint>
#include <optional>
#include <ostream>
#include <string>
#include <vector>

namespace gpuprof {

// Later releases may add sources.
enum class Source {
  kKernels,
  kCopies,
  kMemsets,
  kApiCalls,
  kSyncs,
  kAllocations,
  kRanges,       // gpuprof::Range
  kNvtx,         // NVTX ranges and marks
  kAttribution,  // the link from GPU work to the call and the ranges that launched it
  kUmHostToDevice,
  kUmDeviceToHost,
  kUmCpuFaults,
  kUmGpuFaults,
  kUmThrashing,
  kUmThrottling,
  kUmRemoteMaps,
  kUmDeviceToDevice,
  // These are off unless they are asked for.
  kOsCalls,     // operating-system calls that hold up a thread
  kGpuMetrics,  // samples of the whole device's activity
  kCounters,    // exact hardware counters for ranges
  kHotLines,    // samples of where kernels stall
};

enum class CoverageState {
  kComplete,     // no loss was detected
  kPartial,      // something is missing
  kUnavailable,  // it could not be recorded
  kOff,          // it was not asked for
};

struct SourceCoverage {
  Source source = Source::kKernels;
  CoverageState state = CoverageState::kUnavailable;
  std::optional<std::uint64_t> lost;  // how many records are missing, where that is known
  std::string reason;                 // why; for a complete source, on what basis
  std::string remedy;
};

struct Coverage {
  struct Window {
    std::string host;
    std::uint32_t pid = 0;
    std::optional<int> rank;
    std::vector<SourceCoverage> sources;  // in the order of Source
  };
  std::vector<Window> windows;
  std::vector<SourceCoverage> overall;   // over all windows, in the order of Source
  std::vector<std::string> muted_calls;  // API calls that were left out for speed

  [[nodiscard]] SourceCoverage Of(Source source) const {
    for (const SourceCoverage& entry : overall) {
      if (entry.source == source) return entry;
    }
    return {source, CoverageState::kUnavailable, std::nullopt, "There is no trace.", ""};
  }
};

GPUPROF_API Coverage CoverageOf(const Trace& trace);

GPUPROF_API std::ostream& operator<<(std::ostream& out, const SourceCoverage& coverage);
GPUPROF_API std::ostream& operator<<(std::ostream& out, const Coverage& coverage);

}  // namespace gpuprof
