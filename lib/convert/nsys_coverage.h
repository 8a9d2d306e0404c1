// What an nsys export says, by its rows and its diagnostics, of what was traced.
#pragma once

#include "lib/convert/sqlite.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

// `seen` are the sources that had rows.
WindowInfo NsysCoverage(Database& database, Sources seen);

}  // namespace gpuprof::impl
