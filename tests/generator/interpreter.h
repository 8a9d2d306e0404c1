// Runs a program.
#pragma once

#include <string>

#include "tests/generator/backend.h"
#include "tests/generator/ledger.h"

namespace gpuprof::generator {

// Leaves no Session, range, thread or allocation behind. Traces that stream do so in `folder`.
// Throws if CUDA fails or a Session does not start, and the process is then of no more use.
Ledger Interpret(const Program& program, Backend& backend, const std::string& folder);

}  // namespace gpuprof::generator
