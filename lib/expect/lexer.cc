#include "lib/expect/lexer.h"

#include <algorithm>
#include <charconv>

#include "absl/strings/ascii.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

bool IsDigit(char c) { return c >= '0' && c <= '9'; }
bool InWord(char c) { return c == '_' || absl::ascii_isalnum(static_cast<unsigned char>(c)); }
bool Continues(char c) { return (static_cast<unsigned char>(c) & 0xC0) == 0x80; }

// Word processors and chat programs put in the no-break space and the curly quotes.
constexpr std::string_view kSpaces[] = {" ", "\t", "\u00A0", "\uFEFF"};
constexpr std::pair<std::string_view, std::string_view> kQuotes[] = {
    {"\"", "\""}, {"'", "'"}, {"\u201C", "\u201D"}, {"\u2018", "\u2019"}};
constexpr std::string_view kPairs[] = {"==", "!=", "<=", ">=", "&&", "||", "::"};

}  // namespace

bool Lexer::Take(std::string_view text) {
  if (!StartsWith(line_.substr(at_), text)) return false;
  at_ += text.size();
  return true;
}

void Lexer::ReadString(std::string_view closer, Token& token) {
  token.type = Token::Type::kString;
  while (!Take(closer)) {
    if (at_ == line_.size()) {
      token.type = Token::Type::kUnclosedString;
      return;
    }
    unsigned byte = 0;
    const char* digits = line_.data() + at_ + 2;
    if (line_.size() - at_ >= 4 && StartsWith(line_.substr(at_), "\\x") &&
        std::from_chars(digits, digits + 2, byte, 16).ptr == digits + 2) {
      token.text += static_cast<char>(byte);
      at_ += 4;
    } else if (Take("\\n") || Take("\\t")) {
      token.text += line_[at_ - 1] == 'n' ? '\n' : '\t';
    } else if (Take("\\\\") || Take("\\\"") || Take("\\'")) {
      token.text += line_[at_ - 1];
    } else {
      token.text += line_[at_++];
    }
  }
}

void Lexer::ReadNumber(Token& token) {
  token.type = Token::Type::kNumber;
  for (; at_ < line_.size(); ++at_) {
    const char c = line_[at_];
    const bool digit_follows = at_ + 1 < line_.size() && IsDigit(line_[at_ + 1]);
    const bool signed_exponent = c == 'e' && at_ + 2 < line_.size() && IsDigit(line_[at_ + 2]) &&
                                 (line_[at_ + 1] == '-' || line_[at_ + 1] == '+');
    if (signed_exponent) {
      token.text += line_.substr(at_++, 2);
    } else if (IsDigit(c) || ((c == '.' || c == 'e') && digit_follows)) {
      token.text += c;
    } else if (!((c == '\'' || c == '_') && digit_follows)) {
      return;
    }
  }
}

Token Lexer::Next() {
  while (std::any_of(std::begin(kSpaces), std::end(kSpaces),
                     [&](std::string_view space) { return Take(space); })) {
  }
  Token token;
  token.column =
      1 + at_ -
      static_cast<std::size_t>(std::count_if(line_.begin(), line_.begin() + at_, Continues));
  if (at_ == line_.size() || line_[at_] == '#' || StartsWith(line_.substr(at_), "//")) return token;
  for (const auto& [opener, closer] : kQuotes) {
    if (!Take(opener)) continue;
    ReadString(closer, token);
    return token;
  }
  if (IsDigit(line_[at_]) ||
      (line_[at_] == '.' && at_ + 1 < line_.size() && IsDigit(line_[at_ + 1]))) {
    ReadNumber(token);
    return token;
  }
  const std::size_t from = at_;
  token.type = InWord(line_[at_]) ? Token::Type::kWord : Token::Type::kSymbol;
  if (std::none_of(std::begin(kPairs), std::end(kPairs),
                   [&](std::string_view pair) { return Take(pair); })) {
    for (++at_; at_ < line_.size() &&
                (token.type == Token::Type::kWord ? InWord(line_[at_]) : Continues(line_[at_]));)
      ++at_;
  }
  token.text = line_.substr(from, at_ - from);
  return token;
}

}  // namespace gpuprof::impl
