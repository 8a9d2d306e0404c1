// Cuts a failing program down.
#pragma once

#include <chrono>
#include <functional>

#include "tests/generator/program.h"

namespace gpuprof::generator {

// Leaves out steps and nodes, and moves steps to thread 0, for as long as `fails` holds. It begins
// no try after the deadline.
Program Shrink(Program program, const std::function<bool(const Program&)>& fails,
               std::chrono::steady_clock::time_point deadline);

}  // namespace gpuprof::generator
