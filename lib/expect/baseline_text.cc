#include "lib/expect/baseline_text.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"
#include "lib/base/units.h"

namespace gpuprof::impl {
namespace {

constexpr std::string_view kBaselineMark = "# gpuprof baseline";
constexpr char kBaselineFirstLine[] = "# gpuprof baseline 1";
constexpr char kOutsideRanges[] = "outside ranges";
constexpr std::string_view kRangeWord = "range ";
constexpr std::size_t kMaxChangesShown = 50;

std::string BaselineHeading(const std::string& range) {
  return range.empty() ? kOutsideRanges : std::string(kRangeWord) + range;
}

std::string TallyAmountText(const TallyAmount& amount) {
  return absl::StrCat(amount.count,
                      amount.bytes ? absl::StrCat(", ", *amount.bytes, " bytes") : "");
}

std::optional<TallyAmount> ParseTallyAmount(std::string_view text) {
  constexpr std::string_view kUnit = " bytes";
  const std::size_t comma = text.find(',');
  const std::optional<std::int64_t> count = ParseCount(text.substr(0, comma));
  if (!count) return std::nullopt;
  if (comma == std::string_view::npos) return TallyAmount{*count, std::nullopt};
  const std::size_t unit = text.rfind(kUnit);
  if (unit == std::string_view::npos || unit + kUnit.size() != text.size()) return std::nullopt;
  const std::optional<std::int64_t> bytes = ParseCount(text.substr(comma + 1, unit - comma - 1));
  if (!bytes) return std::nullopt;
  return TallyAmount{*count, bytes};
}

bool IsPrintableName(std::string name) {
  name.erase(std::remove(name.begin(), name.end(), '\\'), name.end());
  return Printable(name) == name;
}

class BaselineReader {
 public:
  // Returns what is wrong with the line, or null.
  const char* Read(std::string_view line) {
    const std::size_t indent = line.find_first_not_of(" \t");
    if (indent == std::string_view::npos || line[indent] == '#') return nullptr;
    if (line == kOutsideRanges) {
      range_ = "";
      return nullptr;
    }
    // Names may hold colons, and amounts hold none.
    const std::size_t colon = line.rfind(':');
    const std::optional<TallyAmount> amount =
        colon == std::string_view::npos ? std::nullopt : ParseTallyAmount(line.substr(colon + 1));
    if (!amount) return R"(expected a name and its count, as in "kernel axpy: 3".)";
    const std::string name(line.substr(indent, colon - indent));
    // A change prints it as it stands.
    if (!IsPrintableName(name)) return "the name has a control character, or is not UTF-8.";
    const bool is_heading = indent == 0;
    if (is_heading && StartsWith(name, kRangeWord)) {
      range_ = name.substr(kRangeWord.size());
    } else if (is_heading || !range_) {
      return R"(expected "range" or "outside ranges".)";
    }
    if (amount->count == 0) return nullptr;
    const bool added = tally.emplace(TallyKey{*range_, is_heading ? "" : name}, *amount).second;
    return added ? nullptr : "this is listed twice.";
  }

  WorkTally tally;

 private:
  std::optional<std::string> range_;
};

std::string_view TakeBaselineLine(std::string_view& text) {
  const std::string_view line = text.substr(0, text.find('\n'));
  text.remove_prefix(std::min(text.size(), line.size() + 1));
  return line.substr(0, line.find_last_not_of(" \t\r") + 1);
}

}  // namespace

std::string BaselineText(const WorkTally& tally) {
  std::string text = absl::StrCat(
      kBaselineFirstLine,
      "\n# Counts and bytes in each range. GPUPROF_UPDATE_BASELINE=1 rewrites this file.\n");
  const std::string* range = nullptr;
  for (const auto& [key, amount] : tally) {
    if (range == nullptr || *range != key.range) {
      range = &key.range;
      // A range has work but no instance here if it began elsewhere, and outlasted its parent.
      const std::int64_t instances = key.work.empty() ? amount.count : 0;
      absl::StrAppend(&text, "\n", BaselineHeading(*range),
                      range->empty() ? "" : absl::StrCat(": ", instances), "\n");
    }
    if (!key.work.empty())
      absl::StrAppend(&text, "  ", key.work, ": ", TallyAmountText(amount), "\n");
  }
  return text;
}

bool LooksLikeBaseline(std::string_view text) { return Contains(text, kBaselineMark); }

Result<WorkTally> ParseBaseline(std::string_view text, const std::string& origin) {
  const auto mistake = [&](int line, const std::string& cause) {
    return Status(StatusCode::kInvalidArgument,
                  absl::StrCat(Printable(origin), ":", line, ": ", cause));
  };
  constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
  if (StartsWith(text, kByteOrderMark)) text.remove_prefix(kByteOrderMark.size());
  if (TakeBaselineLine(text) != kBaselineFirstLine)
    return mistake(1, "expected " + Quoted(kBaselineFirstLine) + ".");
  BaselineReader reader;
  for (int number = 2; !text.empty(); ++number) {
    if (const char* cause = reader.Read(TakeBaselineLine(text))) return mistake(number, cause);
  }
  return std::move(reader.tally);
}

std::string BaselineChanges(const WorkTally& before, const WorkTally& after) {
  std::map<TallyKey, std::pair<TallyAmount, TallyAmount>> both;
  for (const auto& [key, amount] : before) both[key].first = amount;
  for (const auto& [key, amount] : after) both[key].second = amount;
  std::string text;
  std::size_t changes = 0;
  const std::string* range = nullptr;
  for (const auto& [key, amounts] : both) {
    if (amounts.first == amounts.second || ++changes > kMaxChangesShown) continue;
    if (range == nullptr || *range != key.range) {
      range = &key.range;
      absl::StrAppend(&text, "  ", BaselineHeading(*range), "\n");
    }
    absl::StrAppend(&text, "    ", key.work.empty() ? "instances" : key.work, ": ",
                    TallyAmountText(amounts.first), " -> ", TallyAmountText(amounts.second), "\n");
  }
  if (changes > kMaxChangesShown)
    absl::StrAppend(&text, "  and ", Counted(changes - kMaxChangesShown, "more change"), "\n");
  return text;
}

}  // namespace gpuprof::impl
