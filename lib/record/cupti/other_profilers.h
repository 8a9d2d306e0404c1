// Who holds CUPTI. CUPTI 12 does not say, so this looks for the traces that tools leave.
#pragma once

#include <string>

namespace gpuprof::impl {

// "gpuprof in /path/to/module": this copy of the library.
std::string OwnName();

// Shows or hides this copy's name in the process's memory map, where other copies look for it.
void AdvertiseHolding(bool holding);

// Another copy of gpuprof, or an NVIDIA tool, that is attached to this process; or nothing.
std::string FindOtherProfiler();

}  // namespace gpuprof::impl
