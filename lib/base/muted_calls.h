// The CUDA calls that are left out unless all are asked for.
#pragma once

#include <string_view>

namespace gpuprof::impl {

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
