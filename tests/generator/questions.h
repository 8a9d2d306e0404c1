// Chooses what to check in a recording.
#pragma once

#include <vector>

#include "tests/generator/random.h"
#include "tests/generator/truth.h"

namespace gpuprof::generator {

struct Statement {
  internal::Claim claim;
  bool is_true;
  const char* fault;  // what is wrong with the trace's value if the verdict is
};

struct Question {
  Query query;
  Truth truth;
  // As tight as the ledger allows. What holds of any value, such as ">= 0", is left out.
  std::vector<Statement> statements;
};

// Every count and size of every selection, plainest first, and the usual checks of performance;
// then a sample of the other measures and of narrowings.
std::vector<Question> Ask(const Ledger& ledger, const Recording& recording, Random& random);

}  // namespace gpuprof::generator
