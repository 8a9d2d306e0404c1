#include "lib/convert/json_mender.h"

#include <utility>

#include "absl/strings/ascii.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// A longer word is no number that a trace needs.
constexpr std::size_t kMaxJsonWordBytes = 64;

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
  while (!block.empty()) {
    std::size_t taken = 1;
    if (in_string_) {
      taken = character_.empty() ? TakeStringPart(block, out) : TakeContinuation(block[0], out);
    } else if (!word_.empty() || !EndsJsonWord(block[0])) {
      taken = TakeWordPart(block, out);
    } else if (!IsJsonSpace(block[0])) {
      TakePunctuation(block[0], out);
    }
    block.remove_prefix(taken);
  }
}

std::size_t JsonMender::TakeStringPart(std::string_view text, std::string& out) {
  const char first = text[0];
  if (std::exchange(after_backslash_, false)) {
    // A backslash that begins no escape, as in a path of Windows, stands for itself.
    const bool escapes = Contains("\"\\/bfnrtu", text.substr(0, 1));
    out += escapes ? first : '\\';
    return escapes ? 1 : 0;
  }
  std::size_t plain = 0;
  while (plain < text.size() && IsPlainInString(text[plain])) ++plain;
  if (plain > 0) {
    out.append(text.substr(0, plain));
    return plain;
  }
  if (first == '"' || first == '\\') {
    in_string_ = after_backslash_ = first == '\\';
    out += first;
  } else if (static_cast<unsigned char>(first) < 0x20) {
    out.append("\\u00")
        .append(1, first < 0x10 ? '0' : '1')
        .append(1, "0123456789ABCDEF"[first % 16]);
  } else {
    character_ = first;
  }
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
