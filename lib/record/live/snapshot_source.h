// How the parts in this folder get at their Session's recording.
#pragma once

#include <gpuprof/trace.h>

#include <functional>

#include "lib/record/sink/window.h"

namespace gpuprof::impl {

// Takes a Snapshot, on the calling thread. `amend` is called only if the Session has an open
// window, and is given the copy that becomes the Trace.
using SnapshotSource = std::function<Trace(const AmendWindow& amend)>;

}  // namespace gpuprof::impl
