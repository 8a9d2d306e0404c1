// Does for a killed process what it could not do for its own trace.
#pragma once

#include <string>
#include <vector>

#include "lib/launch/child.h"

namespace gpuprof::impl {

// Removes a flight recorder's next file, if it was killed while it wrote one. If the program died
// of a signal, its own trace gets a remark that names it. Of the others' ends nothing is known.
void FinishKilledTraces(const std::vector<std::string>& paths, const ChildEnd& end);

}  // namespace gpuprof::impl
