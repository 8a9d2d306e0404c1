// Runs a program as if gpuprof were not in between.
#pragma once

#include <gpuprof/status.h>

#include <string>
#include <vector>

namespace gpuprof::impl {

// Returns its wait status. Signals that are sent to this process meanwhile are passed on.
Result<int> RunChild(const std::vector<std::string>& words);

// Returns the child's exit code, or dies of the signal that it died of.
int EndLike(int wait_status);

}  // namespace gpuprof::impl
