// What to ask CUPTI for.
#pragma once

#include <gpuprof/options.h>

#include <string>

#include "lib/base/muted_calls.h"

namespace gpuprof::impl {

struct TraceSettings {
  bool um = true;
  ApiTracing api = ApiTracing::kDefault;
  std::string kernel_glob;    // empty for all
  bool nvtx_markers = false;  // NVTX reports to CUPTI, not to libgpuprof.so
};

}  // namespace gpuprof::impl
