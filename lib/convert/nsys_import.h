// Reads an nsys SQLite export of any version.
#pragma once

#include <string>
#include <vector>

#include "lib/format/storage.h"

namespace gpuprof::impl {

// `level` is zstd's.
Result<std::vector<Segment>> ImportNsys(const std::string& path, int level);

}  // namespace gpuprof::impl
