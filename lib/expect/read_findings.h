// Findings().Count(), which counts no records.
#pragma once

#include <memory>

#include "lib/expect/reading.h"

namespace gpuprof::impl {

// Fails as ReadQuery does. A kind that does not exist is a mistake.
Result<Reading> ReadFindings(const std::shared_ptr<const Model>& model, const Query& query);

}  // namespace gpuprof::impl
