// Expectations in GoogleTest tests.
//
//   TEST(Model, StepStaysOnTheGpu) {
//     GPUPROF_SKIP_WITHOUT_GPU();
//     using namespace gpuprof::expect;
//     const auto trace = gpuprof::Profile([&] { model.Step(); });
//     GPUPROF_CHECK(trace, Copies().Count() == 0);
//   }
//
// The first argument is a Trace or a Timing. An inconclusive verdict fails the test.
#pragma once

#include <gpuprof/testing.h>
#include <gtest/gtest.h>

#define GPUPROF_INTERNAL_ASSERT(on_failure, subject, ...)                              \
  do {                                                                                 \
    const ::gpuprof::Verdict gpuprof_verdict = ::gpuprof::Check(subject, __VA_ARGS__); \
    if (!gpuprof_verdict.passed()) {                                                   \
      on_failure() << ::gpuprof::internal::Explain(gpuprof_verdict);                   \
    }                                                                                  \
  } while (false)

// CHECK lets the test go on after a failure; REQUIRE returns from the function.
#define GPUPROF_CHECK(subject, ...) GPUPROF_INTERNAL_ASSERT(ADD_FAILURE, subject, __VA_ARGS__)
#define GPUPROF_REQUIRE(subject, ...) GPUPROF_INTERNAL_ASSERT(GTEST_FAIL, subject, __VA_ARGS__)

// Skips the test, with the reason, where there is no GPU. GPUPROF_REQUIRE_GPU=1 fails it instead.
#define GPUPROF_SKIP_WITHOUT_GPU()                                                       \
  do {                                                                                   \
    if (::gpuprof::internal::WhyNoGpu().empty()) break;                                  \
    if (::gpuprof::internal::GpuRequired()) {                                            \
      GTEST_FAIL() << "GPUPROF_REQUIRE_GPU is set. " << ::gpuprof::internal::WhyNoGpu(); \
    }                                                                                    \
    GTEST_SKIP() << ::gpuprof::internal::WhyNoGpu();                                     \
  } while (false)
