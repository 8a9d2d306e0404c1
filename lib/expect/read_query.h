// From a query to its reading: finds the records, measures them, and divides.
#pragma once

#include <memory>

#include "lib/expect/reading.h"

namespace gpuprof::impl {

// Fails with kInvalidArgument on a mistake, and with another code if the trace cannot tell.
Result<Reading> ReadQuery(const std::shared_ptr<const Model>& model, const Query& query);

}  // namespace gpuprof::impl
