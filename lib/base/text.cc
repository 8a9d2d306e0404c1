#include "lib/base/text.h"

#include <algorithm>
#include <cctype>
#include <cinttypes>
#include <cmath>
#include <cstdio>
#include <numeric>

namespace gpuprof::impl {
namespace {

struct Character {
  char32_t code;
  std::size_t size;
  bool valid;
};

Character FirstCharacter(std::string_view text) {
  const auto lead = static_cast<unsigned char>(text[0]);
  if (lead < 0x80) return {lead, 1, true};
  const Character invalid{lead, 1, false};
  std::size_t size = 2;
  if (lead >= 0xE0) size = 3;
  if (lead >= 0xF0) size = 4;
  if (lead < 0xC2 || lead > 0xF4 || text.size() < size) return invalid;
  char32_t code = lead & (0xFFU >> (size + 1));
  for (std::size_t i = 1; i < size; ++i) {
    const auto next = static_cast<unsigned char>(text[i]);
    if ((next & 0xC0) != 0x80) return invalid;
    code = code << 6 | (next & 0x3F);
  }
  const bool overlong = (size == 3 && code < 0x800) || (size == 4 && code < 0x10000);
  if (overlong || code > 0x10FFFF || (code >= 0xD800 && code <= 0xDFFF)) return invalid;
  return {code, size, true};
}

// Includes the characters that reorder or break a line of text.
bool IsControl(char32_t code) {
  return code < 0x20 || (code >= 0x7F && code <= 0x9F) || (code >= 0x2028 && code <= 0x202E) ||
         (code >= 0x2066 && code <= 0x2069);
}

std::size_t CellsOf(char32_t code) {
  if (code >= 0x300 && code <= 0x36F) return 0;
  const bool wide = (code >= 0x1100 && code <= 0x115F) || (code >= 0x2E80 && code <= 0xA4CF) ||
                    (code >= 0xAC00 && code <= 0xD7A3) || (code >= 0xF900 && code <= 0xFAFF) ||
                    (code >= 0xFF00 && code <= 0xFF60) || (code >= 0x1F300 && code <= 0x3FFFD);
  return wide ? 2 : 1;
}

template <class F>
void ForEachCharacter(std::string_view text, F fn) {
  while (!text.empty()) {
    const Character character = FirstCharacter(text);
    fn(character, text.substr(0, character.size));
    text.remove_prefix(character.size);
  }
}

// Most text is, and then needs no look at each character's code.
bool IsPlainAscii(std::string_view text) {
  return std::all_of(text.begin(), text.end(),
                     [](char c) { return c >= ' ' && c <= '~' && c != '\\' && c != '"'; });
}

void AppendHexBytes(std::string_view bytes, std::string& out) {
  for (const char byte : bytes) {
    char escaped[5];
    std::snprintf(escaped, sizeof escaped, "\\x%02X", static_cast<unsigned char>(byte));
    out += escaped;
  }
}

// Three significant digits, written without printf so that the host's locale has no say.
std::string Scaled(double value, double step, std::initializer_list<const char*> units) {
  const std::string sign = value < 0 ? "-" : "";
  value = std::fabs(value);
  const auto* unit = units.begin();
  for (; value >= step && unit + 1 != units.end(); ++unit) value /= step;
  int scale = 100;
  if (value >= 10) scale = 10;
  if (value >= 100) scale = 1;
  const auto rounded = static_cast<std::int64_t>(std::llround(std::min(value, 1e15) * scale));
  std::string fraction = std::to_string(scale + rounded % scale).substr(1);
  while (!fraction.empty() && fraction.back() == '0') fraction.pop_back();
  return sign + WithCommas(rounded / scale) + (fraction.empty() ? "" : ".") + fraction + " " +
         *unit;
}

std::size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<std::size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (const unsigned char from : a) {
    std::size_t diagonal = row[0]++;
    for (std::size_t j = 0; j < b.size(); ++j) {
      const bool same = std::tolower(from) == std::tolower(static_cast<unsigned char>(b[j]));
      const std::size_t best = std::min({diagonal + (same ? 0 : 1), row[j] + 1, row[j + 1] + 1});
      diagonal = row[j + 1];
      row[j + 1] = best;
    }
  }
  return row.back();
}

}  // namespace

std::string Printable(std::string_view text) {
  if (IsPlainAscii(text)) return std::string(text);
  std::string out;
  ForEachCharacter(text, [&](Character character, std::string_view bytes) {
    if (character.code == '\\') {
      out += "\\\\";
    } else if (character.code == '\n') {
      out += "\\n";
    } else if (character.code == '\t') {
      out += "\\t";
    } else if (!character.valid || IsControl(character.code)) {
      AppendHexBytes(bytes, out);
    } else {
      out += bytes;
    }
  });
  return out;
}

std::string ValidUtf8(std::string_view text) {
  if (IsPlainAscii(text)) return std::string(text);
  std::string out;
  ForEachCharacter(text, [&](Character character, std::string_view bytes) {
    if (character.valid && character.code != 0) {
      out += bytes;
    } else {
      AppendHexBytes(bytes, out);
    }
  });
  return out;
}

void AppendUtf8(char32_t code, std::string& out) {
  code &= 0x1FFFFF;
  int tail = 0;  // bytes after the first
  for (const char32_t limit : {0x80U, 0x800U, 0x10000U}) tail += code >= limit ? 1 : 0;
  out += static_cast<char>(tail == 0 ? code : 0xFF00U >> (tail + 1) | code >> 6 * tail);
  for (int i = tail - 1; i >= 0; --i) out += static_cast<char>(0x80 | (code >> 6 * i & 0x3F));
}

std::string JsonString(std::string_view text) {
  std::string out = "\"";
  if (IsPlainAscii(text)) return out.append(text) + '"';
  ForEachCharacter(text, [&](Character character, std::string_view bytes) {
    if (!character.valid) {
      out += '\\';
      AppendHexBytes(bytes, out);
    } else if (IsControl(character.code)) {
      char escaped[16];
      std::snprintf(escaped, sizeof escaped, "\\u%04X", static_cast<unsigned>(character.code));
      out += escaped;
    } else {
      if (character.code == '"' || character.code == '\\') out += '\\';
      out += bytes;
    }
  });
  return out + '"';
}

std::string Quoted(std::string_view text) { return '"' + Shorten(Printable(text), 200) + '"'; }

std::size_t DisplayWidth(std::string_view text) {
  if (IsPlainAscii(text)) return text.size();
  std::size_t width = 0;
  ForEachCharacter(text, [&](Character c, std::string_view) { width += CellsOf(c.code); });
  return width;
}

std::string Shorten(std::string_view text, std::size_t width) {
  const std::size_t full = DisplayWidth(text);
  if (full <= width) return std::string(text);
  const std::size_t dots = width > 5 ? 3 : 0;
  const std::size_t tail_width = dots == 0 ? 0 : (width - dots) / 3;
  std::string head;
  std::string tail;
  std::size_t position = 0;
  ForEachCharacter(text, [&](Character character, std::string_view bytes) {
    if (position >= full - tail_width) tail += bytes;
    position += CellsOf(character.code);
    if (position <= width - dots - tail_width) head += bytes;
  });
  return head + std::string(dots, '.') + tail;
}

std::string Wrap(std::string_view text, std::size_t width, std::string_view first_prefix,
                 std::string_view prefix) {
  std::string out(first_prefix);
  std::size_t column = DisplayWidth(first_prefix);
  for (std::size_t at = 0; at <= text.size();) {
    const std::string_view word = text.substr(at, text.find(' ', at) - at);
    if (at > 0 && width > 0 && column + 1 + DisplayWidth(word) > width) {
      out.append("\n").append(prefix);
      column = DisplayWidth(prefix);
    } else if (at > 0) {
      out += ' ';
      ++column;
    }
    out += word;
    column += DisplayWidth(word);
    at += word.size() + 1;
  }
  return out + '\n';
}

std::string WithCommas(std::int64_t number) {
  std::string text = std::to_string(number);
  const std::size_t first = number < 0 ? 1 : 0;
  for (std::size_t at = text.size(); at > first + 3; at -= 3) text.insert(at - 3, ",");
  return text;
}

std::string Counted(std::uint64_t count, std::string_view singular) {
  std::string text = WithCommas(static_cast<std::int64_t>(count)) + " " + std::string(singular);
  if (count == 1) return text;
  if (text.back() == 'y') return text.substr(0, text.size() - 1) + "ies";
  return text + (text.back() == 'h' || text.back() == 's' ? "es" : "s");
}

std::string HumanTime(double ns) { return Scaled(ns, 1000, {"ns", "us", "ms", "s"}); }

std::string HumanBytes(double bytes) {
  return Scaled(bytes, 1024, {"B", "KiB", "MiB", "GiB", "TiB"});
}

std::string Hex(std::uint64_t number) {
  char text[24];
  std::snprintf(text, sizeof text, "0x%" PRIX64, number);
  return text;
}

std::string ListNames(const std::vector<std::string>& names) {
  constexpr std::size_t kShown = 12;
  std::string text;
  for (std::size_t i = 0; i < std::min(names.size(), kShown); ++i) {
    text += (i == 0 ? "" : ", ") + Quoted(names[i]);
  }
  if (names.size() > kShown) text += " and " + std::to_string(names.size() - kShown) + " more";
  return text;
}

std::string Suggest(std::string_view typed, const std::vector<std::string>& candidates) {
  constexpr std::size_t kCompared = 100;
  typed = typed.substr(0, kCompared);
  const std::string* nearest = nullptr;
  std::size_t least = std::max<std::size_t>(2, typed.size() / 2) + 1;
  for (const std::string& candidate : candidates) {
    const std::size_t distance =
        EditDistance(typed, std::string_view(candidate).substr(0, kCompared));
    if (distance < least) {
      least = distance;
      nearest = &candidate;
    }
  }
  return nearest == nullptr ? "" : "Did you mean " + Quoted(*nearest) + "?";
}

}  // namespace gpuprof::impl
