// Expectations and their values as text.

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <set>
#include <string>
#include <utility>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "absl/strings/str_replace.h"
#include "lib/base/text.h"
#include "lib/expect/vocabulary.h"

namespace gpuprof::impl {
namespace {

std::string Literal(const std::string& text) {
  return absl::StrCat("\"", absl::StrReplaceAll(Printable(text), {{"\"", "\\\""}}), "\"");
}

std::string Number(double value) {
  return value == std::floor(value) ? absl::StrFormat("%.0f", value)
                                    : absl::StrFormat("%.15g", value);
}

// In the largest unit that leaves it whole.
std::string BoundText(double value, Dimension dimension) {
  using Units = std::initializer_list<std::pair<double, const char*>>;
  const auto in = [&](Units units, const char* least) {
    for (const auto& [size, suffix] : units) {
      if (value != 0 && std::fmod(value, size) == 0) return Number(value / size) + suffix;
    }
    return Number(value) + least;
  };
  if (dimension == Dimension::kByteRate && value >= 1e6) return Number(value / 1e9) + "_GBps";
  if (dimension == Dimension::kFlopRate && value >= 1e6) return Number(value / 1e9) + "_GFLOPS";
  if (dimension == Dimension::kBytes)
    return in({{0x1p30, "_GiB"}, {0x1p20, "_MiB"}, {0x1p10, "_KiB"}}, "");
  return dimension == Dimension::kTime ? in({{1e9, "s"}, {1e6, "ms"}, {1e3, "us"}}, "ns")
                                       : Number(value);
}

// Each Skip follows the first mention of its range. One with none is about the Ranges themselves.
std::string RangeNarrowingsText(const Query& query) {
  const internal::Criteria& criteria = query.criteria;
  std::set<std::string> mentioned;
  std::string text;
  const auto add = [&](const char* word, const std::string& glob) {
    absl::StrAppend(&text, ".", word, "(", Literal(glob), ")");
    if (!mentioned.insert(glob).second) return;
    for (const internal::Instances& choice : criteria.instances) {
      if (choice.range == glob) absl::StrAppend(&text, ".Skip(", choice.skip, ")");
    }
  };
  for (const std::string& glob : criteria.in) add("In", glob);
  for (const std::string& glob : criteria.during) add("During", glob);
  if (query.each) add(query.each_by_time ? "EachDuring" : "Each", *query.each);
  std::string own;
  for (const internal::Instances& choice : criteria.instances) {
    if (!choice.range || mentioned.count(*choice.range) == 0)
      absl::StrAppend(&own, ".Skip(", choice.skip, ")");
  }
  return own + text;
}

std::string RecordsText(const Query& query) {
  const internal::Criteria& criteria = query.criteria;
  std::string text = absl::StrCat(SpecOf(query.subject).word, "(",
                                  query.name.value_or("*") == "*" ? "" : Literal(*query.name));
  for (const DirectionSpec& spec : Directions())
    text += spec.direction == query.direction ? spec.word : "";
  absl::StrAppend(&text, ")", RangeNarrowingsText(query));
  if (criteria.memory) absl::StrAppend(&text, ".Of(", Literal(*criteria.memory), ")");
  if (criteria.device) absl::StrAppend(&text, ".OnDevice(", *criteria.device, ")");
  if (criteria.stream) absl::StrAppend(&text, ".OnStream(", *criteria.stream, ")");
  if (criteria.thread) absl::StrAppend(&text, ".OnThread(", Literal(*criteria.thread), ")");
  return absl::StrCat(text, query.unfreed ? ".Unfreed()" : "", query.failed ? ".Failed()" : "");
}

std::string ArgumentText(const Query& query) {
  switch (SpecOf(query.quantity).argument) {
    case QuantitySpec::Argument::kNumber:
      return Number(query.number);
    case QuantitySpec::Argument::kText:
      return Literal(query.text);
    case QuantitySpec::Argument::kRecords:
      return query.records.empty() ? "" : RecordsText(query.records.front());
    default:
      return "";
  }
}

}  // namespace

std::string TextOf(const Query& query) {
  std::string text = absl::StrCat(query.subject == Subject::kTiming ? "" : RecordsText(query) + ".",
                                  SpecOf(query.quantity).word, "(", ArgumentText(query), ")");
  for (const Query& divisor : query.divisor) absl::StrAppend(&text, " / ", TextOf(divisor));
  return text;
}

std::string TextOf(const Claim& claim) {
  if (claim.operands.empty())
    return absl::StrCat(TextOf(claim.query), " ", WordOf(claim.relation), " ",
                        BoundText(claim.bound, DimensionOf(claim.query)));
  if (claim.relation == Relation::kNot) return absl::StrCat("!(", TextOf(claim.operands[0]), ")");
  std::string text;
  for (const Claim& operand : claim.operands) {
    const bool bracket = operand.operands.size() > 1 && operand.relation != claim.relation;
    if (!text.empty()) absl::StrAppend(&text, " ", WordOf(claim.relation), " ");
    absl::StrAppend(&text, bracket ? "(" : "", TextOf(operand), bracket ? ")" : "");
  }
  return text;
}

std::string ValueText(double value, Dimension dimension) {
  if (dimension == Dimension::kFraction) return absl::StrFormat("%.4g", value);
  if (dimension == Dimension::kNumber && std::fabs(value) < 1e6)
    return absl::StrFormat("%.6g", value);
  if (dimension == Dimension::kByteRate) return absl::StrFormat("%.5g GB/s", value / 1e9);
  if (dimension == Dimension::kFlopRate) return absl::StrFormat("%.6g GFLOP/s", value / 1e9);
  std::string exact = WithCommas(std::llround(std::clamp(value, -9e18, 9e18)));
  if (dimension == Dimension::kCount || dimension == Dimension::kNumber) return exact;
  if (dimension == Dimension::kBytes)
    return value < 1024 ? exact + " bytes"
                        : absl::StrCat(exact, " bytes (", HumanBytes(value), ")");
  return value < 1000 ? exact + " ns" : absl::StrCat(exact, " ns (", HumanTime(value), ")");
}

}  // namespace gpuprof::impl
