// Records as JSON Lines. docs/export.md lists the fields, which are stable.
#pragma once

#include <gpuprof/filter.h>
#include <gpuprof/trace.h>

#include <ostream>

namespace gpuprof::impl {

struct UnreadTrace;

Status WriteJsonLines(const Trace& trace, const Filter& filter, std::ostream& out);

// A trace that is too large to hold is read twice, in slices, since its coverage comes first and is
// known only at its end. Its records then come slice by slice.
Status WriteJsonLines(const UnreadTrace& trace, const Filter& filter, std::ostream& out);

}  // namespace gpuprof::impl
