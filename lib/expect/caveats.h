// What a query's hits do not show, though coverage has no gap that would say so.
#pragma once

#include "lib/expect/matching.h"

namespace gpuprof::impl {

// Fills in the matching's remarks and its sets' `unseen`. `selection` has the query's criteria,
// with Each's range as one more In.
void AddCaveats(const Selection& selection, const Query& query, Matching& matching);

}  // namespace gpuprof::impl
