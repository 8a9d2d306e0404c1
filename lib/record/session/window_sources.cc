#include "lib/record/session/window_sources.h"

namespace gpuprof::impl {

void DescribeSources(const TraceSettings& asked, const TraceSettings& in_force, bool nvtx,
                     WindowInfo& window) {
  window.sources = kAllSources;
  const auto off = [&](Sources sources, bool was_asked, const char* cause, const char* remedy) {
    window.sources &= ~sources;
    if (was_asked) {
      cause =
          "A Session that was open already did not ask for it, and the first Session's sources "
          "hold.";
      remedy = "Ask for it in the outermost Session.";
    }
    window.Add({sources, CoverageState::kOff, cause, remedy});
  };
  if (!in_force.um) {
    off(kUmSources, asked.um, "The Unified Memory counters were turned off.",
        "Unset GPUPROF_UM, or call SetUnifiedMemory(true).");
  }
  if (in_force.api == ApiTracing::kOff) {
    off(kCallSources, asked.api != ApiTracing::kOff,
        "Only GPU work was traced, without the calls that launched it.",
        "Unset GPUPROF_API, or call SetApiTracing(ApiTracing::kDefault).");
  }
  if (!nvtx && !in_force.nvtx_markers) {
    off(Bit(Source::kNvtx), false, "NVTX was not told to report to gpuprof.",
        "Use `gpuprof run`, or start the program with NVTX_INJECTION64_PATH set to "
        "PREFIX/lib/gpuprof/libgpuprof.so.");
  }
  if (in_force.api == ApiTracing::kDefault)
    window.muted_calls.assign(std::begin(kMutedCalls), std::end(kMutedCalls));
}

void DescribeDevices(const std::vector<DeviceFacts>& devices, bool um_never_enabled,
                     WindowInfo& window) {
  if (devices.empty()) {
    window.Add({kCuptiSources, CoverageState::kComplete,
                "CUDA was not initialized: the program made no CUDA call, or found no GPU."});
  }
  if ((window.sources & kUmSources) == 0) return;
  for (const Gap& gap : UnifiedMemoryLimits(devices)) window.Add(gap);
  if (um_never_enabled && !devices.empty()) {
    window.Add({kUmSources, CoverageState::kUnavailable,
                "CUPTI did not announce that CUDA had started, so the Unified Memory counters were "
                "never enabled.",
                "Call cudaFree(nullptr) before Start."});
  }
}

}  // namespace gpuprof::impl
