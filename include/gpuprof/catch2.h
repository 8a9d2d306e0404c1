// Expectations in Catch2 tests, v2 or v3.
//
//   TEST_CASE("a step stays on the GPU") {
//     GPUPROF_SKIP_WITHOUT_GPU();
//     using namespace gpuprof::expect;
//     const auto trace = gpuprof::Profile([&] { model.Step(); });
//     GPUPROF_CHECK(trace, Copies().Count() == 0);
//   }
//
// The first argument is a Trace or a Timing. An inconclusive verdict fails the test. Where both
// versions are installed, this uses the one that was included before it, or else v3.
#pragma once

#include <gpuprof/testing.h>

#if !defined(TWOBLUECUBES_SINGLE_INCLUDE_CATCH_HPP_INCLUDED) && \
    __has_include(<catch2/catch_test_macros.hpp>)
#include <catch2/catch_test_macros.hpp>
#elif !defined(TWOBLUECUBES_SINGLE_INCLUDE_CATCH_HPP_INCLUDED)
#include <catch2/catch.hpp>
#endif

// Catch2 before 3.3 cannot skip. There the test warns and returns; give CTest
// SKIP_REGULAR_EXPRESSION "SKIPPED:" to count it as skipped.
#ifdef SKIP
#define GPUPROF_INTERNAL_SKIP(reason) SKIP(reason)
#else
#define GPUPROF_INTERNAL_SKIP(reason) \
  WARN("SKIPPED: " << (reason));      \
  return
#endif

#define GPUPROF_INTERNAL_ASSERT(on_failure, subject, ...)                              \
  do {                                                                                 \
    const ::gpuprof::Verdict gpuprof_verdict = ::gpuprof::Check(subject, __VA_ARGS__); \
    if (gpuprof_verdict.passed()) {                                                    \
      SUCCEED(::gpuprof::internal::Explain(gpuprof_verdict));                          \
    } else {                                                                           \
      on_failure(::gpuprof::internal::Explain(gpuprof_verdict));                       \
    }                                                                                  \
  } while (false)

// CHECK lets the test go on after a failure; REQUIRE ends it.
#define GPUPROF_CHECK(subject, ...) GPUPROF_INTERNAL_ASSERT(FAIL_CHECK, subject, __VA_ARGS__)
#define GPUPROF_REQUIRE(subject, ...) GPUPROF_INTERNAL_ASSERT(FAIL, subject, __VA_ARGS__)

// Skips the test, with the reason, where there is no GPU. GPUPROF_REQUIRE_GPU=1 fails it instead.
#define GPUPROF_SKIP_WITHOUT_GPU()                                             \
  do {                                                                         \
    if (::gpuprof::internal::WhyNoGpu().empty()) break;                        \
    if (::gpuprof::internal::GpuRequired()) {                                  \
      FAIL("GPUPROF_REQUIRE_GPU is set. " << ::gpuprof::internal::WhyNoGpu()); \
    }                                                                          \
    GPUPROF_INTERNAL_SKIP(::gpuprof::internal::WhyNoGpu());                    \
  } while (false)
