// Load, with the settings that the command has.
#pragma once

#include <gpuprof/status.h>
#include <gpuprof/trace.h>

#include <cstdint>
#include <functional>
#include <string>
#include <vector>

#include "lib/analyze/load.h"

namespace gpuprof::impl {

struct ImportOptions {
  std::string symbols_folder;  // where the program and its libraries are, if they have moved
  int zstd_level = 1;          // for what is converted
  std::function<void(std::uint64_t done, std::uint64_t total)> progress;
};

// The files that OpenAnyTraces would read.
Result<std::vector<std::string>> ListAnyTraces(const std::vector<std::string>& paths);

// Opens or converts them, and decodes nothing yet.
Result<UnreadTrace> OpenAnyTraces(const std::vector<std::string>& paths,
                                  const ImportOptions& options = {});

// Reads them whole. Code addresses in the result resolve to functions and lines.
Result<Trace> LoadAnyTraces(const std::vector<std::string>& paths,
                            const ImportOptions& options = {});

}  // namespace gpuprof::impl
