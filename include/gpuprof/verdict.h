// The answer to an expectation.
//
//   gpuprof::Verdict verdict = gpuprof::Check(trace, Kernels().Count() == 3);
//   if (!verdict.passed()) std::cerr << verdict;
#pragma once

#include <gpuprof/status.h>
#include <gpuprof/trace.h>

#include <ostream>
#include <string>
#include <utility>

namespace gpuprof {
namespace internal {
enum class Truth { kFalse, kUnknown, kTrue };
}

// Exactly one of passed, failed and inconclusive holds. There is no conversion to bool, because
// "not failed" does not mean "passed".
class [[nodiscard]] Verdict {
 public:
  [[nodiscard]] bool passed() const { return data_ == internal::Truth::kTrue; }
  [[nodiscard]] bool failed() const { return data_ == internal::Truth::kFalse; }
  // The data cannot decide it, or the expectation has a mistake.
  [[nodiscard]] bool inconclusive() const { return data_ == internal::Truth::kUnknown; }
  // The mistake, if there is one, such as a range name that never occurred.
  [[nodiscard]] const Status& status() const { return status_; }

  // Prints the expectation, the measured value, and the work or the gap in coverage behind it.
  friend std::ostream& operator<<(std::ostream& out, const Verdict& verdict) {
    return out << verdict.explanation_;
  }

 private:
  friend struct internal::Access;
  Verdict(internal::Truth truth, std::string explanation, Status status)
      : data_(truth), explanation_(std::move(explanation)), status_(std::move(status)) {}

  internal::Truth data_;
  std::string explanation_;
  Status status_;
};

}  // namespace gpuprof
