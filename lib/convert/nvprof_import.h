// Reads the SQLite files of nvprof and the Visual Profiler, which hold CUPTI's records as tables.
#pragma once

#include <vector>

#include "lib/analyze/read_limit.h"
#include "lib/convert/sqlite.h"
#include "lib/format/storage.h"

namespace gpuprof::impl {

bool IsNvprof(Database& database);

// `path` is the database's, and `level` is zstd's.
Result<std::vector<Segment>> ImportNvprof(Database& database, const std::string& path, int level,
                                          Allowance& memory);

}  // namespace gpuprof::impl
