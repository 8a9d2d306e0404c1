// The two ways in which a command ends before its work does: a signal, and GPUPROF_READ_LIMIT.
#pragma once

#include <string>

namespace gpuprof::impl {

// An unfinished output, which neither may leave behind. There is one at a time.
void RemoveOnEarlyExit(const std::string& path);

// From now on, the command ends with an error as soon as it holds more memory than the limit.
void HoldToReadLimit();

}  // namespace gpuprof::impl
