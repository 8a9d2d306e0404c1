// Expectations as text, in the words of the C++ API.
#pragma once

#include <gpuprof/metric.h>
#include <gpuprof/status.h>

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

namespace gpuprof::impl {

inline constexpr std::size_t kMaxBudgetBytes = 1 << 20;
inline constexpr std::size_t kMaxLineBytes = 16 << 10;

struct BudgetLine {
  int number;
  std::string text;  // the expectation, spelled the standard way
  Expectation expectation;
};

// One expectation a line. # and // begin comments. An error begins "origin:line:column:".
Result<std::vector<BudgetLine>> ParseBudget(std::string_view text, const std::string& origin);
// Likewise, but fails if there is none.
Result<std::vector<BudgetLine>> ParseNonEmptyBudget(std::string_view text,
                                                    const std::string& origin);

}  // namespace gpuprof::impl
