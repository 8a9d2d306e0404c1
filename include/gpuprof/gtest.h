// Expectations in GoogleTest tests.
//
//   TEST(Model, StepStaysOnTheGpu) {
//     GPUPROF_SKIP_WITHOUT_GPU();
//     using namespace gpuprof::expect;
//     const auto trace = gpuprof::Profile([&] { model.Step(); });
//     GPUPROF_CHECK(trace, Copies().Count() == 0);
//   }
//
// testing.h describes GPUPROF_CHECK, GPUPROF_REQUIRE and GPUPROF_CHECK_BASELINE. Each may be
// followed by `<< message`.
#pragma once

#include <gpuprof/testing.h>
#include <gtest/gtest.h>

#define GPUPROF_INTERNAL_ASSERT(on_failure, ...)                      \
  for (::gpuprof::internal::Assertion gpuprof_assertion{__VA_ARGS__}; \
       !gpuprof_assertion.passed() && gpuprof_assertion.Once();)      \
  on_failure() << gpuprof_assertion.text()
#define GPUPROF_INTERNAL_CHECK(...) GPUPROF_INTERNAL_ASSERT(ADD_FAILURE, __VA_ARGS__)
#define GPUPROF_INTERNAL_REQUIRE(...) GPUPROF_INTERNAL_ASSERT(GTEST_FAIL, __VA_ARGS__)

// Skips the test, with the reason, where there is no GPU. GPUPROF_REQUIRE_GPU=1 fails it instead.
#define GPUPROF_SKIP_WITHOUT_GPU()                                                       \
  do {                                                                                   \
    if (::gpuprof::internal::WhyNoGpu().empty()) break;                                  \
    if (::gpuprof::internal::GpuRequired()) {                                            \
      GTEST_FAIL() << "GPUPROF_REQUIRE_GPU is set. " << ::gpuprof::internal::WhyNoGpu(); \
    }                                                                                    \
    GTEST_SKIP() << ::gpuprof::internal::WhyNoGpu();                                     \
  } while (false)
