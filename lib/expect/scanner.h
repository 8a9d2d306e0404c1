// Finds the records of one process that a query selects, or may select.
#pragma once

#include <vector>

#include "absl/functional/function_ref.h"
#include "lib/analyze/selection.h"
#include "lib/expect/hit.h"
#include "lib/expect/vocabulary.h"

namespace gpuprof::impl {

// By shape: whether its records may be of the query's subject.
std::vector<bool> ShapesOfSubject(const Model& model, const Query& query);

// Calls fn(hit) for each, in the order of the records. It leaves Each to the caller.
void ScanRecords(const Selection& selection, const Process& process, const Query& query,
                 const std::vector<bool>& shapes, absl::FunctionRef<void(const Hit&)> fn);

}  // namespace gpuprof::impl
