// A baseline as text. Each line stands alone, with no alignment, so that a review shows only the
// lines that changed:
//
//   # gpuprof baseline 1
//
//   range "step": 10
//     copy host_to_device: 10, 40960 bytes
//     kernel axpy<float>: 20
#pragma once

#include <gpuprof/status.h>

#include <string>
#include <string_view>

#include "lib/expect/work_tally.h"

namespace gpuprof::impl {

std::string BaselineText(const WorkTally& tally);

// Whether it is one, even if a merge has left it unreadable.
bool LooksLikeBaseline(std::string_view text);

// An error begins "origin:line:".
Result<WorkTally> ParseBaseline(std::string_view text, const std::string& origin);

// Whole lines that give each change, range by range; empty if there is none.
std::string BaselineChanges(const WorkTally& before, const WorkTally& after);

}  // namespace gpuprof::impl
