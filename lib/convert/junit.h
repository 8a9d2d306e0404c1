// Verdicts as JUnit XML, which CI systems display.
#pragma once

#include <gpuprof/verdict.h>

#include <cstddef>
#include <string>
#include <vector>

namespace gpuprof::impl {

struct CheckedCase {
  enum class Outcome { kPassed, kFailed, kInconclusive, kMistake };

  std::string origin;  // the budget file, or "-e"
  std::size_t line = 0;
  std::string text;  // printable, as is the explanation
  Outcome outcome = Outcome::kMistake;
  std::string explanation;
};

CheckedCase::Outcome OutcomeOf(const Verdict& verdict);
std::size_t CountOf(const std::vector<CheckedCase>& cases, CheckedCase::Outcome outcome);

// An inconclusive verdict is an error, not a skip, so that CI does not pass on it.
std::string JUnitXml(const std::vector<CheckedCase>& cases);

}  // namespace gpuprof::impl
