#include "lib/expect/parser.h"

#include <optional>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_replace.h"
#include "absl/strings/str_split.h"
#include "lib/base/text.h"
#include "lib/expect/grammar.h"
#include "lib/expect/vocabulary.h"

namespace gpuprof::impl {
namespace {

// Windows PowerShell redirects to UTF-16. Characters beyond 16 bits come out as bytes that match
// nothing.
std::string FromUtf16(std::string_view bytes, bool little_endian) {
  std::string text;
  for (std::size_t at = 0; at + 1 < bytes.size(); at += 2) {
    const auto byte = [&](bool low) {
      return static_cast<unsigned char>(bytes[low == little_endian ? at : at + 1]);
    };
    AppendUtf8(static_cast<char32_t>(byte(false) << 8 | byte(true)), text);
  }
  return text;
}

}  // namespace

Result<std::vector<BudgetLine>> ParseBudget(std::string_view text, const std::string& origin) {
  const std::string where = Printable(origin);
  if (text.size() > kMaxBudgetBytes)
    return Status(StatusCode::kInvalidArgument, where + " is larger than 1 MiB.", "Split it.");
  const bool little_endian = StartsWith(text, "\xFF\xFE");
  std::string utf8 = little_endian || StartsWith(text, "\xFE\xFF") ? FromUtf16(text, little_endian)
                                                                   : std::string(text);
  absl::StrReplaceAll({{"\r\n", "\n"}, {"\r", "\n"}}, &utf8);
  if (StartsWith(utf8, "\uFEFF")) utf8.erase(0, 3);

  std::vector<BudgetLine> lines;
  int number = 0;
  for (const auto line : absl::StrSplit(utf8, '\n')) {
    ++number;
    if (line.size() > kMaxLineBytes)
      return Status(StatusCode::kInvalidArgument,
                    absl::StrCat(where, ":", number, ":1: the line is longer than 16 KiB."),
                    "Split it, or use a glob.");
    const Result<std::optional<Claim>> parsed = ParseClaim({line.data(), line.size()});
    if (!parsed.ok())
      return Status(StatusCode::kInvalidArgument,
                    absl::StrCat(where, ":", number, ":", parsed.status().cause()),
                    parsed.status().remedy());
    if (const std::optional<Claim>& claim = *parsed)
      lines.push_back({number, TextOf(*claim), internal::Access::Make<Expectation>(*claim)});
  }
  return lines;
}

Result<std::vector<BudgetLine>> ParseNonEmptyBudget(std::string_view text,
                                                    const std::string& origin) {
  Result<std::vector<BudgetLine>> lines = ParseBudget(text, origin);
  if (!lines.ok() || !lines->empty()) return lines;
  return Status(
      StatusCode::kInvalidArgument,
      Printable(origin) + " has no expectation, and a check of nothing would always pass.",
      "Add one.");
}

}  // namespace gpuprof::impl
