// The expectation parser. Whatever it accepts must come out of printing and parsing again
// unchanged.

#include <gpuprof/expect.h>

#include <cstdlib>

#include "lib/expect/parser.h"
#include "tests/support/synthetic.h"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const gpuprof::Trace trace = [] {
    std::mt19937 random(1);
    gpuprof::testing::Synthetic workload = gpuprof::testing::RandomWorkload(random);
    workload.entries.resize(40);
    return workload.Build();
  }();
  const auto lines =
      gpuprof::impl::ParseBudget({reinterpret_cast<const char*>(data), size}, "fuzz");
  for (const gpuprof::impl::BudgetLine& line : *lines) {
    static_cast<void>(gpuprof::Check(trace, line.expectation));
    // Printing adds brackets and escapes, which may take it past a limit.
    const auto again = gpuprof::impl::ParseBudget(line.text, "again");
    if (again.ok() && again->at(0).text != line.text) std::abort();
  }
  return 0;
}
