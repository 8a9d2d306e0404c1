// What the tests that run the command use.
#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "tests/support/synthetic.h"
#include "tests/support/testing.h"

namespace gpuprof::testing {

inline constexpr char kKnown[] = GPUPROF_TEST_DATA "/nsys/known.sqlite";

// Kernels of these names and durations, one after the other in a range.
inline Synthetic Step(const std::vector<std::pair<std::string, std::int64_t>>& kernels) {
  Synthetic t;
  t.Range("step", 0, 900);
  std::int64_t at = 0;
  for (const auto& [name, ns] : kernels) {
    at += 20;
    t.Kernel(name, at, 1000 * at, 1000 * at + ns);
  }
  return t;
}

inline void Save(const Synthetic& trace, const std::string& path) {
  REQUIRE_OK(trace.Build().Save(path));
}

inline int CheckCode(const std::string& path, const std::string& expectation) {
  return Gpuprof({"check", path, "-e", expectation}).code;
}

}  // namespace gpuprof::testing
