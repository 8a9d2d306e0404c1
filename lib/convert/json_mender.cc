#include "lib/convert/json_mender.h"

#include <algorithm>
#include <utility>

#include "absl/strings/ascii.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// A longer word is no number that a trace needs.
constexpr std::size_t kMaxJsonWordBytes = 64;
// Compact JSON is all one line.
constexpr std::size_t kMaxMendedLineBytes = 64 << 10;

bool IsJsonSpace(char c) { return c == ' ' || c == '\n' || c == '\t' || c == '\r'; }

bool EndsJsonWord(char c) {
  return c == ',' || c == '"' || c == ':' || c == '{' || c == '}' || c == '[' || c == ']' ||
         IsJsonSpace(c);
}

bool IsJsonValue(std::string_view word) {
  if (word == "true" || word == "false") return true;
  const std::size_t first_digit = word[0] == '-' ? 1 : 0;
  return word.size() > first_digit && word.size() <= kMaxJsonWordBytes &&
         absl::ascii_isdigit(static_cast<unsigned char>(word[first_digit]));
}

bool IsPlainInString(char c) {
  const auto byte = static_cast<unsigned char>(c);
  return byte >= 0x20 && byte < 0x80 && c != '"' && c != '\\';
}

std::size_t Utf8LengthByLead(char lead) {
  const auto byte = static_cast<unsigned char>(lead);
  if (byte >= 0xF0) return 4;
  return byte >= 0xE0 ? 3 : 2;
}

// As \xNN, which is how gpuprof shows such bytes.
void AppendBrokenUtf8(std::string_view bytes, std::string& out) {
  for (const char c : ValidUtf8(bytes)) out.append(c == '\\' ? 2 : 1, c);
}

}  // namespace

void JsonMender::Mend(std::string_view block, std::string& out) {
  const bool last = block.empty();
  for (std::size_t end = block.find('\n'); end != std::string_view::npos; end = block.find('\n')) {
    const std::string_view rest_of_line = block.substr(0, end + 1);
    MendLine(line_.empty() ? rest_of_line : line_.append(rest_of_line), out);
    line_.clear();
    block.remove_prefix(end + 1);
  }
  line_.append(block);
  if (!last && line_.size() <= kMaxMendedLineBytes) return;
  MendText(line_, out);
  line_.clear();
}

// Under with_stack, a name may hold source code, quotes and all. Only Kineto's own layout tells
// where such a name ends.
void JsonMender::MendLine(std::string_view line, std::string& out) {
  constexpr std::string_view kLineStart = R"("ph": "X", "cat": ")";
  constexpr std::string_view kBeforeName = R"(", "name": ")";
  constexpr std::string_view kAfterName = R"(", "pid": )";
  const std::size_t indent = std::min(line.find_first_not_of(' '), line.size());
  if (!StartsWith(line.substr(indent), kLineStart)) return MendText(line, out);
  const std::size_t before = line.find('"', indent + kLineStart.size());
  if (before == std::string_view::npos || !StartsWith(line.substr(before), kBeforeName))
    return MendText(line, out);
  const std::size_t begin = before + kBeforeName.size();
  const std::size_t end = line.find(kAfterName, begin);
  if (end == std::string_view::npos) return MendText(line, out);
  MendText(line.substr(0, begin), out);
  in_name_ = true;
  MendText(line.substr(begin, end - begin), out);
  in_name_ = false;
  MendText(line.substr(end), out);
}

void JsonMender::MendText(std::string_view text, std::string& out) {
  while (!text.empty()) {
    std::size_t taken = 1;
    if (!escape_.empty()) {
      taken = TakeEscapePart(text[0], out);
    } else if (!character_.empty()) {
      taken = TakeContinuation(text[0], out);
    } else if (in_string_) {
      taken = TakeStringPart(text, out);
    } else if (!word_.empty() || !EndsJsonWord(text[0])) {
      taken = TakeWordPart(text, out);
    } else if (!IsJsonSpace(text[0])) {
      TakePunctuation(text[0], out);
    }
    text.remove_prefix(taken);
  }
}

std::size_t JsonMender::TakeStringPart(std::string_view text, std::string& out) {
  const char first = text[0];
  std::size_t plain = 0;
  while (plain < text.size() && IsPlainInString(text[plain])) ++plain;
  if (plain > 0) {
    out.append(text.substr(0, plain));
    return plain;
  }
  if (first == '"') {
    in_string_ = in_name_;
    out += in_name_ ? "\\\"" : "\"";
  } else if (first == '\\') {
    escape_ = first;
  } else if (static_cast<unsigned char>(first) < 0x20) {
    out.append("\\u00")
        .append(1, first < 0x10 ? '0' : '1')
        .append(1, "0123456789ABCDEF"[first % 16]);
  } else {
    character_ = first;
  }
  return 1;
}

std::size_t JsonMender::TakeEscapePart(char next, std::string& out) {
  constexpr std::size_t kUnicodeEscapeBytes = 6;
  const bool fits = escape_.size() == 1 ? Contains("\"\\/bfnrtu", {&next, 1})
                                        : absl::ascii_isxdigit(static_cast<unsigned char>(next));
  if (!fits) {
    // A backslash that begins no escape, as in a path of Windows, stands for itself.
    out.append(1, '\\').append(std::exchange(escape_, {}));
    return 0;
  }
  escape_ += next;
  if (escape_[1] != 'u' || escape_.size() == kUnicodeEscapeBytes) out += std::exchange(escape_, {});
  return 1;
}

std::size_t JsonMender::TakeContinuation(char next, std::string& out) {
  const bool continues = (static_cast<unsigned char>(next) & 0xC0) == 0x80;
  if (continues) character_ += next;
  if (!continues || character_.size() == Utf8LengthByLead(character_[0])) {
    AppendBrokenUtf8(character_, out);
    character_.clear();
  }
  return continues ? 1 : 0;
}

std::size_t JsonMender::TakeWordPart(std::string_view text, std::string& out) {
  std::size_t length = 0;
  while (length < text.size() && !EndsJsonWord(text[length])) ++length;
  if (word_.size() <= kMaxJsonWordBytes) word_.append(text.substr(0, length));
  if (length == text.size()) return length;
  if (std::exchange(comma_waits_, false)) out += ',';
  // The space keeps two words apart, which are an error and not one number.
  out.append(IsJsonValue(word_) ? word_ : "null").append(1, ' ');
  word_.clear();
  after_colon_ = false;
  return length;
}

void JsonMender::TakePunctuation(char c, std::string& out) {
  const bool closes = c == '}' || c == ']';
  if (after_colon_ && (closes || c == ',')) out += "null";
  after_colon_ = c == ':';
  in_string_ = c == '"';
  const bool comma_before = std::exchange(comma_waits_, c == ',');
  if (c == ',') return;
  if (comma_before && !closes) out += ',';
  out += c;
}

}  // namespace gpuprof::impl
