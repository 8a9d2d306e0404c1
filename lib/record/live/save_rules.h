// When a flight recorder saves itself, where, and how often.
#pragma once

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

namespace gpuprof::impl {

struct SaveRules {
  struct SlowRange {
    std::string glob;
    std::int64_t limit_ns = 0;
  };

  std::vector<SlowRange> slow_ranges;
  bool failed_call = false;

  [[nodiscard]] bool any() const { return failed_call || !slow_ranges.empty(); }
};

struct SaveSettings {
  SaveRules rules;
  std::string folder = "gpuprof-saves";
  std::chrono::nanoseconds interval = std::chrono::seconds(30);
  std::uint64_t cap = std::uint64_t{1} << 30;
};

// "range:GLOB:LIMIT" and "failed-call", with commas between them.
std::optional<SaveRules> ParseSaveRules(const std::string& text);

}  // namespace gpuprof::impl
