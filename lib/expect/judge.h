// Three-valued logic over an expectation's comparisons.
#pragma once

#include <gpuprof/verdict.h>

#include <string>

#include "absl/functional/function_ref.h"
#include "lib/expect/bounds.h"

namespace gpuprof::impl {

struct Outcome {
  Truth truth = Truth::kUnknown;
  std::string measured;  // "3", or "at least 3"
  std::string detail{};  // whole lines, shown unless the expectation passes
  Status mistake{};
  std::string caution{};  // whole lines, shown whatever the verdict
};

// `compare` judges one comparison. It is told when its detail will not be needed: if it comes out
// as `unremarkable`.
Verdict Judge(const Claim& claim,
              absl::FunctionRef<Outcome(const Claim&, Truth unremarkable)> compare);

// "  note: ...", wrapped.
std::string NoteLine(const std::string& note);

}  // namespace gpuprof::impl
