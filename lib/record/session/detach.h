// Lets go of CUPTI, where that can be shown to be safe.
#pragma once

#include <gpuprof/status.h>

#include <chrono>
#include <functional>

#include "lib/record/session/pipeline.h"

namespace gpuprof::impl {

// Waits up to `patience` for the GPU's work, and returns within 15 s. `any_session` says whether a
// Session still needs CUPTI, and may be called after this has returned.
Status DetachCupti(Pipeline& pipeline, std::chrono::nanoseconds patience,
                   const std::function<bool()>& any_session);

}  // namespace gpuprof::impl
