// What to ask CUPTI for.
#pragma once

#include <gpuprof/options.h>

#include <string>
#include <string_view>

namespace gpuprof::impl {

struct TraceSettings {
  bool um = true;
  ApiTracing api = ApiTracing::kDefault;
  std::string kernel_glob;    // empty for all
  bool nvtx_markers = false;  // NVTX reports to CUPTI, not to libgpuprof.so
};

// Queries that programs make many times for each launch, and that cost more to trace than to run.
inline constexpr std::string_view kMutedCalls[] = {
    "cuCtxGetCurrent",        "cuCtxGetDevice",
    "cuDeviceGetAttribute",   "cuDevicePrimaryCtxGetState",
    "cuGetProcAddress",       "cuKernelGetAttribute",
    "cuKernelGetName",        "cuPointerGetAttribute",
    "cuPointerGetAttributes", "cuStreamGetCaptureInfo",
    "cuStreamIsCapturing",    "cudaDeviceGetAttribute",
    "cudaGetDevice",          "cudaGetLastError",
    "cudaPeekAtLastError",    "cudaStreamGetCaptureInfo",
    "cudaStreamIsCapturing"};

}  // namespace gpuprof::impl
