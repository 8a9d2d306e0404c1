// People take faults without migrations for a broken profiler, so the tables explain them.
#pragma once

#include <string>

namespace gpuprof::impl {

// Follows "Nothing migrated".
inline std::string BecauseOfFirstTouch(bool cpu_faulted, bool gpu_faulted) {
  const char* who = !cpu_faulted   ? "only the GPU touched the pages"
                    : !gpu_faulted ? "only the CPU touched the pages"
                                   : "each page stayed with the processor that touched it first";
  return std::string(" because ") + who +
         ": a managed page is made where it is first touched, so there was nothing to move.";
}

}  // namespace gpuprof::impl
