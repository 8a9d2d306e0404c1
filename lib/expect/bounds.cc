#include "lib/expect/bounds.h"

#include <algorithm>
#include <cmath>

#include "absl/strings/str_cat.h"

namespace gpuprof::impl {
namespace {

Truth CompareInterval(double low, double high, Relation relation, double bound) {
  const auto decide = [](bool always, bool never) {
    if (always) return Truth::kTrue;
    return never ? Truth::kFalse : Truth::kUnknown;
  };
  const bool only = low == bound && high == bound;
  const bool outside = bound < low || bound > high;
  switch (relation) {
    case Relation::kEqual:
      return decide(only, outside);
    case Relation::kNotEqual:
      return decide(outside, only);
    case Relation::kLess:
      return decide(high < bound, low >= bound);
    case Relation::kLessEqual:
      return decide(high <= bound, low > bound);
    case Relation::kGreater:
      return decide(low > bound, high <= bound);
    default:
      return decide(low >= bound, high < bound);
  }
}

}  // namespace

Bounds Quotient(const Bounds& dividend, const Bounds& divisor) {
  std::string doubt = dividend.doubt;
  if (divisor.doubt != doubt)
    absl::StrAppend(&doubt, doubt.empty() || divisor.doubt.empty() ? "" : " ", divisor.doubt);
  if (!dividend.defined || !divisor.defined) return UnknownBounds(doubt);
  if (divisor.high == 0) return UnknownBounds("It would divide by 0, so there is no such value.");
  if (divisor.low == 0) return UnknownBounds(doubt);
  return {dividend.low / divisor.high, dividend.high / divisor.low, true, doubt};
}

Truth Compare(const Bounds& bounds, Relation relation, double bound) {
  if (!bounds.defined || std::isnan(bound)) return Truth::kUnknown;
  const auto breaks = [&](double value) {
    return CompareInterval(value, value, relation, bound) == Truth::kFalse;
  };
  const std::vector<double>& values = bounds.values;
  if (std::any_of(values.begin(), values.end(), breaks)) return Truth::kFalse;
  if (bounds.lists_all_values()) return Truth::kTrue;
  return CompareInterval(bounds.low, bounds.high, relation, bound);
}

std::string BoundsText(const Bounds& bounds, Dimension dimension) {
  const auto text = [&](double value) { return ValueText(value, dimension); };
  if (!bounds.defined) return "unknown";
  if (bounds.exact()) return text(bounds.low);
  if (!bounds.values.empty()) {
    const double least = bounds.values.front();
    const double most = bounds.values.back();
    return absl::StrCat(least == most ? "" : "from " + text(least) + " to ", text(most),
                        bounds.lists_all_values() ? "" : ", in the records that are sure");
  }
  if (bounds.high == kInfinity) return "at least " + text(bounds.low);
  return absl::StrCat("between ", text(bounds.low), " and ", text(bounds.high));
}

}  // namespace gpuprof::impl
