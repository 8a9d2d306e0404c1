// What a window asks of the producers.
#pragma once

#include <gpuprof/options.h>

#include <chrono>
#include <cstdint>
#include <string>

namespace gpuprof::impl {

struct Settings {
  // These choose the sources. While windows overlap, the first one's hold.
  struct Choice {
    bool um = true;
    ApiTracing api = ApiTracing::kDefault;
    CallSiteTracing call_sites = CallSiteTracing::kDefault;
    bool os_calls = false;
    std::string kernel_glob;                      // empty for all
    bool nvtx_markers = false;                    // NVTX reports to CUPTI, not to libgpuprof.so
    std::chrono::nanoseconds metrics_interval{};  // 0 if the GPU metrics are off
  };

  Choice choice;
  bool hot_lines = false;
  std::string cupti_path;
  std::uint64_t memory_cap = 256 << 20;
  // Set by the writer if the window before this one went to the same place, whole and alone. What
  // that was told need not be repeated.
  bool continues = false;
};

}  // namespace gpuprof::impl
