// The short table under a verdict: the work that it is about.
#pragma once

#include <string>

#include "lib/expect/matching.h"

namespace gpuprof::impl {

// The hits by name and place, the largest groups first. Empty if there are none.
std::string EvidenceTable(const Model& model, const Query& query, const HitSet& set);

}  // namespace gpuprof::impl
