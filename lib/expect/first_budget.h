// A budget to start from: upper bounds that a trace meets exactly.
#pragma once

#include <gpuprof/filter.h>
#include <gpuprof/status.h>
#include <gpuprof/trace.h>

#include <string>

namespace gpuprof::impl {

// It bounds only counts and sizes, which are the same on every run, and only those that the trace
// gives exactly. Fails with kFailedPrecondition if its GPU work is not complete. Of the filter, it
// takes the ranges.
Result<std::string> FirstBudget(const Trace& trace, const Filter& filter);

}  // namespace gpuprof::impl
