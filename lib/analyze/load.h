// Opens trace files.
#pragma once

#include <gpuprof/summary.h>

#include <functional>
#include <string>
#include <vector>

#include "lib/analyze/model.h"
#include "lib/format/storage.h"

namespace gpuprof::impl {

// Converts an SQLite file.
using SqliteImporter = std::function<Result<std::vector<Segment>>(const std::string& path)>;

// Load, given the parts that depend on this folder.
Result<Trace> LoadFiles(const std::vector<std::string>& paths, const SqliteImporter& import,
                        const DecodeHooks& hooks);

}  // namespace gpuprof::impl
