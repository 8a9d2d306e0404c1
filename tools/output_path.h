// Keeps a mistyped output name from destroying an input or a recording.
#pragma once

#include <gpuprof/status.h>

#include <string>
#include <vector>

namespace gpuprof::impl {

Status CheckNotAnInput(const std::string& output, const std::vector<std::string>& inputs);

// Fails if `output` holds a trace, whatever its name.
Status CheckNotATrace(const std::string& output, const char* remedy);

// For a report: both of those, and it may not be named like a trace either.
Status CheckTextOutput(const std::string& output, const std::vector<std::string>& inputs);

}  // namespace gpuprof::impl
