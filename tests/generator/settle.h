// Fills in what a ledger can know only once all work has ended.
#pragma once

#include "tests/generator/backend.h"
#include "tests/generator/ledger.h"

namespace gpuprof::generator {

// Ends the backend's program.
void Settle(Ledger& ledger, Backend& backend);

}  // namespace gpuprof::generator
