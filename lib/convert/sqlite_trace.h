// The copy of the trace itself that an SQLite export carries beside nsys's tables.
//
// Those tables have no place for much that verdicts rest on: windows, gaps, graph captures, what a
// call was due to do. With the copy, gpuprof reads an export exactly as it read the trace.
#pragma once

#include <gpuprof/trace.h>

#include <vector>

#include "lib/base/file.h"
#include "lib/convert/sqlite.h"
#include "lib/format/storage.h"

namespace gpuprof::impl {

// Adds it to a finished export, with triggers that delete it as soon as a table is changed.
Status EmbedTrace(const Trace& trace, const AtomicFile& file);

// Empty if there is none, or if the tables are no longer those that it was written with.
std::vector<Segment> EmbeddedTrace(Database& database);

}  // namespace gpuprof::impl
