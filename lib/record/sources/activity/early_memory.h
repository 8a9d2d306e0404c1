// Managed memory that was allocated before the Unified Memory counters were enabled.
//
// CUPTI begins to listen to the driver only at the next managed allocation, and until then reports
// nothing, without an error.
#pragma once

#include <gpuprof/status.h>

#include "lib/record/cupti/driver.h"

namespace gpuprof::impl {

// If the process has such memory, makes one more allocation, of one byte. That is never freed,
// since freeing would synchronize.
Status WatchEarlyManagedMemory(const Driver& driver);

}  // namespace gpuprof::impl
