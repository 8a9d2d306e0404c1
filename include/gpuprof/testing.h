// The macros that both test-framework adapters have. Include catch2.h or gtest.h instead.
#pragma once

#include <gpuprof/gpuprof.h>

#include <cstdlib>
#include <ostream>
#include <sstream>
#include <string>
#include <string_view>
#include <utility>

namespace gpuprof::internal {

// One use of a macro. It is the variable of a loop that runs at most once, so that the macro is a
// single statement which may end in `<< message`, and has no `if` to take the caller's `else`.
class Assertion {
 public:
  explicit Assertion(const Verdict& verdict) : passed_(verdict.passed()) { text_ << verdict; }

  bool Once() { return !std::exchange(done_, true); }
  [[nodiscard]] bool passed() const { return passed_; }
  std::ostream& message() { return text_; }
  [[nodiscard]] std::string text() const { return text_.str(); }

 private:
  bool passed_;
  bool done_ = false;
  std::ostringstream text_;
};

// Why this machine cannot run GPU tests, or nothing. Other faults, such as a missing CUPTI, do not
// skip a test: they make its checks inconclusive.
inline const std::string& WhyNoGpu() {
  static const std::string reason = [] {
    const Status status = Diagnose().status;
    return status.code() == StatusCode::kNoDriver ? status.ToString() : std::string();
  }();
  return reason;
}

inline bool GpuRequired() {
  const char* value = std::getenv("GPUPROF_REQUIRE_GPU");
  return value != nullptr && *value != '\0' && std::string_view(value) != "0";
}

}  // namespace gpuprof::internal

// CHECK lets the test go on after a failure. REQUIRE ends it or, in GoogleTest, returns from the
// function. The subject is a Trace or a Timing, and an inconclusive verdict is a failure.
#define GPUPROF_CHECK(subject, ...) GPUPROF_INTERNAL_CHECK(::gpuprof::Check(subject, __VA_ARGS__))
#define GPUPROF_REQUIRE(subject, ...) \
  GPUPROF_INTERNAL_REQUIRE(::gpuprof::Check(subject, __VA_ARGS__))

// GPUPROF_CHECK_BASELINE(trace, "step") is CheckBaseline (baseline.h) with the file step.baseline,
// in GPUPROF_BASELINE_DIR or else beside the test's source. A Filter may follow the name.
#define GPUPROF_CHECK_BASELINE(trace, ...) \
  GPUPROF_INTERNAL_CHECK(::gpuprof::internal::CheckNamedBaseline(__FILE__, trace, __VA_ARGS__))
