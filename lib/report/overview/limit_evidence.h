// What lies behind the shares of a part of a run.
#pragma once

#include <string>

#include "lib/report/overview/time_split.h"

namespace gpuprof::impl {

// A sentence on the limit: the leading kernel, the copies' rate, the call that waits. May be empty.
std::string EvidenceFor(Limit limit, const Selection& devices, const Process& process,
                        const RunPart& part);

// "cudaSetDevice (117 ms) and cuLibraryLoadData (24 ms)": those with a twentieth of the part or
// more.
std::string LongestCalls(const Selection& devices, const Process& process, const RunPart& part);

}  // namespace gpuprof::impl
