// What an nsys export says, by the tables that it has, of what was traced.
#pragma once

#include "lib/trace/schema.h"
#include "tools/formats/sqlite.h"

namespace gpuprof::impl {

// `seen` are the sources that had rows.
WindowInfo NsysCoverage(Database& database, Sources seen);

}  // namespace gpuprof::impl
