// Expectations in Catch2 tests, v2 or v3.
//
//   TEST_CASE("a step stays on the GPU") {
//     GPUPROF_SKIP_WITHOUT_GPU();
//     using namespace gpuprof::expect;
//     const auto trace = gpuprof::Profile([&] { model.Step(); });
//     GPUPROF_CHECK(trace, Copies().Count() == 0);
//   }
//
// testing.h describes GPUPROF_CHECK, GPUPROF_REQUIRE and GPUPROF_CHECK_BASELINE. Each may be
// followed by `<< message`. This uses the Catch2 that was included before it, amalgamated or not,
// or else the newest that it finds.
#pragma once

#include <gpuprof/testing.h>

#if defined(TWOBLUECUBES_SINGLE_INCLUDE_CATCH_HPP_INCLUDED) || \
    defined(CATCH_AMALGAMATED_HPP_INCLUDED)
// It is here already.
#elif __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#elif __has_include(<catch_amalgamated.hpp>)
#include <catch_amalgamated.hpp>
#else
#include <catch2/catch.hpp>
#endif

// Catch2 before 3.3 cannot skip. There the test warns and returns; give CTest
// SKIP_REGULAR_EXPRESSION "SKIPPED:" to count it as skipped.
#if defined(CATCH_SKIP)
#define GPUPROF_INTERNAL_SKIP(reason) CATCH_SKIP(reason)
#elif defined(SKIP) && !defined(CATCH_CONFIG_PREFIX_ALL)
#define GPUPROF_INTERNAL_SKIP(reason) SKIP(reason)
#elif defined(CATCH_WARN)  // CATCH_CONFIG_PREFIX_MESSAGES gives it too
#define GPUPROF_INTERNAL_SKIP(reason)  \
  CATCH_WARN("SKIPPED: " << (reason)); \
  return
#else
#define GPUPROF_INTERNAL_SKIP(reason) \
  WARN("SKIPPED: " << (reason));      \
  return
#endif

#ifdef CATCH_CONFIG_PREFIX_ALL
#define GPUPROF_INTERNAL_SUCCEED CATCH_SUCCEED
#define GPUPROF_INTERNAL_FAIL_CHECK CATCH_FAIL_CHECK
#define GPUPROF_INTERNAL_FAIL CATCH_FAIL
#else
#define GPUPROF_INTERNAL_SUCCEED SUCCEED
#define GPUPROF_INTERNAL_FAIL_CHECK FAIL_CHECK
#define GPUPROF_INTERNAL_FAIL FAIL
#endif

// It reports in the loop's increment, once the body has taken the caller's message.
#define GPUPROF_INTERNAL_ASSERT(on_failure, ...)                                                \
  for (::gpuprof::internal::Assertion gpuprof_assertion{__VA_ARGS__}; gpuprof_assertion.Once(); \
       [&gpuprof_assertion] {                                                                   \
         if (gpuprof_assertion.passed()) {                                                      \
           GPUPROF_INTERNAL_SUCCEED(gpuprof_assertion.text());                                  \
         } else {                                                                               \
           on_failure(gpuprof_assertion.text());                                                \
         }                                                                                      \
       }())                                                                                     \
  gpuprof_assertion.message()
#define GPUPROF_INTERNAL_CHECK(...) \
  GPUPROF_INTERNAL_ASSERT(GPUPROF_INTERNAL_FAIL_CHECK, __VA_ARGS__)
#define GPUPROF_INTERNAL_REQUIRE(...) GPUPROF_INTERNAL_ASSERT(GPUPROF_INTERNAL_FAIL, __VA_ARGS__)

// Skips the test, with the reason, where there is no GPU. GPUPROF_REQUIRE_GPU=1 fails it instead.
#define GPUPROF_SKIP_WITHOUT_GPU()                                                              \
  do {                                                                                          \
    if (::gpuprof::internal::WhyNoGpu().empty()) break;                                         \
    if (::gpuprof::internal::GpuRequired()) {                                                   \
      GPUPROF_INTERNAL_FAIL("GPUPROF_REQUIRE_GPU is set. " << ::gpuprof::internal::WhyNoGpu()); \
    }                                                                                           \
    GPUPROF_INTERNAL_SKIP(::gpuprof::internal::WhyNoGpu());                                     \
  } while (false)
