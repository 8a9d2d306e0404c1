// What a window says of its sources before any record is lost: which are on, and why others are
// not.
#pragma once

#include <vector>

#include "lib/format/schema.h"
#include "lib/record/cupti/driver.h"
#include "lib/record/sources/settings.h"

namespace gpuprof::impl {

// `in_force` are the settings of the first of the Sessions that are open.
void DescribeSources(const TraceSettings& asked, const TraceSettings& in_force, bool nvtx,
                     WindowInfo& window);

// `devices` is empty if CUDA was never initialized.
void DescribeDevices(const std::vector<DeviceFacts>& devices, bool um_never_enabled,
                     WindowInfo& window);

}  // namespace gpuprof::impl
