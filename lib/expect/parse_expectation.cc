#include <gpuprof/expect.h>

#include <utility>
#include <vector>

#include "lib/base/guard.h"
#include "lib/expect/parser.h"

namespace gpuprof {

Result<Expectation> ParseExpectation(std::string_view text) {
  return impl::Guarded([&]() -> Result<Expectation> {
    const Result<std::vector<impl::BudgetLine>> lines = impl::ParseNonEmptyBudget(text, "text");
    if (!lines.ok()) return lines.status();
    if (lines->size() == 1) return lines->front().expectation;
    // One flat conjunction: && would nest it as deep as the budget is long.
    internal::Claim all;
    all.relation = internal::Relation::kAnd;
    for (const impl::BudgetLine& line : *lines)
      all.operands.push_back(internal::Access::Data(line.expectation));
    return internal::Access::Make<Expectation>(std::move(all));
  });
}

}  // namespace gpuprof
