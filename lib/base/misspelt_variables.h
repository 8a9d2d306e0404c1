// A GPUPROF_* variable that nothing reads is most often a typo, and would do nothing in silence.
#pragma once

#include <string>
#include <vector>

namespace gpuprof::impl {

// A sentence for each such entry of `environment`, which is like environ. `options` are the
// recorder's variables; the others are in environment.h.
std::vector<std::string> MisspeltVariableWarnings(const char* const* environment,
                                                  std::vector<std::string> options);

// Prints those of this process to standard error, the first time that it is called.
void WarnOfMisspeltVariables(std::vector<std::string> (*options)());

}  // namespace gpuprof::impl
