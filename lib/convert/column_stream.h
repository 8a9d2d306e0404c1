// Dump's records as batches of Arrow columns, which python/gpuprof/_columns.py reads. The two are
// released together, so the stream is no public format.
//
// It is a run of JSON lines:
//
//   {"schemas": {TABLE: [[KEY, TYPE, NULLABLE], ...], ...}}
//   {"origin_ns": N, "first_rank": N, "rankless_coverage": BOOL, "any_recording": BOOL,
//    "gaps": TEXT, "tables": {TABLE: {"state": TEXT, "notes": [TEXT, ...]}, ...}}
//   {"table": TABLE, "rank": N, "rows": N, "buffers": [SIZE, ...]}    for each batch
//
// A batch's buffers follow its line, each padded to 8 bytes. column_batch.h gives their layout.
// All the rows of a batch have its rank, but for the table "ranks". `first_rank` is null
// unless every process has a rank.
#pragma once

#include <gpuprof/filter.h>
#include <gpuprof/status.h>

#include <ostream>
#include <string>
#include <vector>

#include "lib/analyze/load.h"

namespace gpuprof::impl {

// Fails on a name that is neither a table's nor "all".
Status CheckTableNames(const std::vector<std::string>& tables);

// The first line, which needs no trace.
void WriteColumnSchemas(std::ostream& out);

// The rest. A table whose sources were not recorded has no batches. A trace that is too large to
// hold is read twice, in slices, since its coverage comes first and is known only at its end.
Status WriteColumns(const UnreadTrace& trace, const Filter& filter,
                    const std::vector<std::string>& tables, std::ostream& out);

}  // namespace gpuprof::impl
