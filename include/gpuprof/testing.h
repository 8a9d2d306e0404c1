// What the test-framework adapters share. Include catch2.h or gtest.h instead.
#pragma once

#include <gpuprof/gpuprof.h>

#include <cstdlib>
#include <sstream>
#include <string>
#include <string_view>

namespace gpuprof::internal {

inline std::string Explain(const Verdict& verdict) {
  std::ostringstream text;
  text << verdict;
  return text.str();
}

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
