// Comparing a trace with a baseline file, and writing one.
#pragma once

#include <gpuprof/baseline.h>

#include <string>

namespace gpuprof::impl {

// As CheckBaseline. `update` writes the file whatever GPUPROF_UPDATE_BASELINE says.
Verdict JudgeBaseline(const Trace& trace, const std::string& path, const Filter& filter,
                      bool update);

}  // namespace gpuprof::impl
