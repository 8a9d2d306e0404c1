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

// The same for a Session that samples, right after its window's work has ended. The program does
// not know of it, so it refuses in more cases. What is recorded later goes on in the same stream.
Status DetachCuptiBetweenWindows(Pipeline& pipeline, const std::function<bool()>& any_session);

}  // namespace gpuprof::impl
