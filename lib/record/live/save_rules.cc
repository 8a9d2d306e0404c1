#include "lib/record/live/save_rules.h"

#include <algorithm>
#include <string_view>

#include "lib/base/text.h"
#include "lib/base/units.h"

namespace gpuprof::impl {
namespace {

bool AddSaveRule(std::string_view rule, SaveRules& rules) {
  constexpr std::string_view kRangeRule = "range:";
  if (rule == "failed-call") {
    rules.failed_call = true;
    return true;
  }
  if (!StartsWith(rule, kRangeRule)) return false;
  rule.remove_prefix(kRangeRule.size());
  // The last colon, since a range's name may have its domain before another.
  const std::size_t colon = rule.rfind(':');
  if (colon == std::string_view::npos || colon == 0) return false;
  const std::optional<std::int64_t> limit_ns = ParseNanoseconds(rule.substr(colon + 1));
  if (!limit_ns) return false;
  rules.slow_ranges.push_back({std::string(rule.substr(0, colon)), *limit_ns});
  return true;
}

}  // namespace

std::optional<SaveRules> ParseSaveRules(const std::string& text) {
  SaveRules rules;
  for (std::size_t at = 0; at <= text.size();) {
    const std::size_t end = std::min(text.find(',', at), text.size());
    const std::size_t first = std::min(text.find_first_not_of(' ', at), end);
    if (!AddSaveRule(std::string_view(text).substr(first, end - first), rules)) return std::nullopt;
    at = end + 1;
  }
  return rules;
}

}  // namespace gpuprof::impl
