// Runs many generated programs, in processes side by side, and shrinks those that fail.
#pragma once

#include <ostream>

#include "tests/generator/plan.h"

namespace gpuprof::generator {

// Prints a summary, and returns the exit code: 0 if all is well, 1 if not, and 2 if it could not
// begin. The process must not have started CUDA or gpuprof.
int RunCampaign(const Plan& plan, std::ostream& out);

}  // namespace gpuprof::generator
