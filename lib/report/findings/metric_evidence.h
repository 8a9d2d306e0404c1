// What the GPU metrics add to a finding's evidence.
#pragma once

#include <string>
#include <string_view>

#include "lib/report/findings/search.h"

namespace gpuprof::impl {

// A sentence with a space before it. Empty if the trace has no samples that bear on the finding.
std::string MetricEvidence(std::string_view kind, const Search& search, const Suspect& suspect);

}  // namespace gpuprof::impl
