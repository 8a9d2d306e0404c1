// A trace that holds nothing, and says why.
#pragma once

#include <gpuprof/trace.h>

#include "lib/format/schema.h"

namespace gpuprof::impl {

// `asked` are the sources that would have been recorded. The others read as off.
WindowInfo EmptyWindow(const Status& why, Sources asked = kDefaultSources);
// What stands for a flight recorder in its file until the window itself is written, and replaces
// it.
WindowInfo PromiseOf(const WindowInfo& flight_recorder);
// It needs none of the recorder's threads, so a forked child can make one.
Trace EmptyTrace(const Status& why, Sources asked = kDefaultSources);

}  // namespace gpuprof::impl
