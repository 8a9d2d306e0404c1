// Finds other profilers in this process. CUPTI 12 does not say, so this looks for the traces that
// tools leave.
#pragma once

#include <string>

namespace gpuprof::impl {

// "gpuprof in /path/to/module": this copy of the library.
std::string OwnName();

// Shows or hides this copy's name in the process's memory map, where other copies look for it.
void AdvertiseProfiling(bool attached);

// Another copy of gpuprof, or an NVIDIA tool, that is attached to this process; or nothing.
std::string FindOtherProfiler();

}  // namespace gpuprof::impl
