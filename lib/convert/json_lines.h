// Records as JSON Lines. docs/export.md lists the fields, which are stable.
#pragma once

#include <gpuprof/filter.h>
#include <gpuprof/trace.h>

#include <ostream>

namespace gpuprof::impl {

Status WriteJsonLines(const Trace& trace, const Filter& filter, std::ostream& out);

}  // namespace gpuprof::impl
