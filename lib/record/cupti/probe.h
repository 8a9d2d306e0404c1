// The small workload with which `gpuprof doctor` tries the recorder. It needs no CUDA compiler.
#pragma once

#include <gpuprof/status.h>

#include <cstddef>

namespace gpuprof::impl {

inline constexpr char kProbeKernel[] = "gpuprof_probe";
inline constexpr std::size_t kProbeBytes = 64 << 10;

struct ProbeRun {
  int kernels = 0;
  bool managed = false;  // kProbeBytes of managed memory went from the CPU to a kernel
};

// On device 0: copies kProbeBytes to it and runs a kernel, then does the same with managed memory.
Result<ProbeRun> RunProbeWorkload();

}  // namespace gpuprof::impl
