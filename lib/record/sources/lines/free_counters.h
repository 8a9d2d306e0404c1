// Finds out beforehand whether PC sampling could have a GPU's counters.
#pragma once

#include <cuda.h>
#include <gpuprof/status.h>

#include <memory>

#include "lib/record/cupti/perf_library.h"

namespace gpuprof::impl {

// Continuous PC sampling starts without an error while another tool has them. It then yields
// nothing, costs kernels their records, and cannot safely be undone. PM sampling does tell, and
// never waits for a kernel, so this starts that for a moment. Ok unless they are known to be busy.
Status CheckCountersAreFree(const std::shared_ptr<const PerfLibrary>& perf,
                            const CuptiLibrary& cupti, CUcontext context);

}  // namespace gpuprof::impl
