// What every test file uses.
#pragma once

#include <gpuprof/catch2.h>

#include <sstream>
#include <string>
#include <string_view>
#include <vector>

#include "tests/support/process.h"

#ifndef GENERATE  // Catch2 v3 has a header for each feature.
#include <catch2/generators/catch_generators_all.hpp>
#include <catch2/matchers/catch_matchers_string.hpp>
#endif

namespace gpuprof::testing {

using namespace expect;  // NOLINT(google-build-using-namespace)

// Shows the whole text when it fails.
#define CHECK_HAS(text, part)                                    \
  do {                                                           \
    const std::string haystack = ::gpuprof::testing::Text(text); \
    INFO(haystack);                                              \
    CHECK(haystack.find(part) != std::string::npos);             \
  } while (false)
#define CHECK_LACKS(text, part)                                  \
  do {                                                           \
    const std::string haystack = ::gpuprof::testing::Text(text); \
    INFO(haystack);                                              \
    CHECK(haystack.find(part) == std::string::npos);             \
  } while (false)
#define REQUIRE_OK(status) REQUIRE(::gpuprof::testing::Text(status) == "OK")
#define SKIP_TEST(reason)          \
  do {                             \
    GPUPROF_INTERNAL_SKIP(reason); \
  } while (false)

template <class T>
std::string Text(const T& value) {
  std::ostringstream text;
  text << value;
  return text.str();
}

// These fail the test if they cannot do as asked.
Trace MustLoad(const std::string& path);
Table MustTabulate(const Trace& trace, std::string_view report, const Filter& filter = {});
// The cell, as CSV prints it, in the first row whose key column or first cell is `key`.
std::string At(const Table& table, const std::string& key, const std::string& header);
// A column, likewise.
std::vector<std::string> ColumnOf(const Table& table, const std::string& header);

// "complete", "partial", "unavailable" or "off".
std::string StateOf(const Trace& trace, Source source);
// "passed", "failed", "inconclusive" or "error".
std::string Outcome(const Verdict& verdict);
inline std::string Outcome(const Trace& trace, const Expectation& expectation) {
  return Outcome(Check(trace, expectation));
}

// Cell for cell, with tied rows in any order. nsys rounds throughput down, to whole transfers a
// second.
void CheckSameAsNsys(const std::string& csv, const std::string& nsys_csv);

// As RFC 4180 has it.
std::vector<std::vector<std::string>> ParseCsv(const std::string& text);

}  // namespace gpuprof::testing
