// Opens trace files.
#pragma once

#include <gpuprof/summary.h>

#include <functional>
#include <string>
#include <vector>

#include "lib/analyze/model.h"
#include "lib/format/storage.h"

namespace gpuprof::impl {

// Converts an SQLite file. The library has none; the command does.
using SqliteImporter = std::function<Result<std::vector<Segment>>(const std::string& path)>;

// Load, with hooks.
Result<Trace> LoadFiles(const std::vector<std::string>& paths, const SqliteImporter& import,
                        const DecodeHooks& hooks);

}  // namespace gpuprof::impl
