// Users' text made safe to print, and numbers made easy to read. Standard library only.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

namespace gpuprof::impl {

// Valid UTF-8 with no control characters: \n, \t, \\ and \xNN stand for the rest. Different inputs
// give different outputs.
std::string Printable(std::string_view text);

// Valid UTF-8 without NUL, for formats that can carry any other character: \xNN stands for the
// rest.
std::string ValidUtf8(std::string_view text);

void AppendUtf8(char32_t code, std::string& out);

// In double quotes, as JSON.
std::string JsonString(std::string_view text);

// Printable, in double quotes, and cut in the middle if very long: a name inside a sentence.
std::string Quoted(std::string_view text);

// Terminal cells taken by printable text.
std::size_t DisplayWidth(std::string_view text);

// Printable text cut in the middle to at most `width` cells.
std::string Shorten(std::string_view text, std::size_t width);

// Breaks printable text into lines at spaces; a width of 0 does not. Each line ends with '\n'.
std::string Wrap(std::string_view text, std::size_t width, std::string_view first_prefix,
                 std::string_view prefix);

std::string WithCommas(std::int64_t number);                          // 16,777,216
std::string Counted(std::uint64_t count, std::string_view singular);  // 2 kernels, 3 copies
std::string HumanTime(double ns);                                     // 1.25 ms
std::string HumanBytes(double bytes);                                 // 16 MiB
std::string Hex(std::uint64_t number);                                // 0x7F00

inline bool StartsWith(std::string_view text, std::string_view prefix) {
  return text.substr(0, prefix.size()) == prefix;
}
inline bool Contains(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}
inline std::string_view FileName(std::string_view path) { return path.substr(path.rfind('/') + 1); }

// Quoted names with commas between them, and a count in place of those past the first dozen.
std::string ListNames(const std::vector<std::string>& names);

// `Did you mean "x"?` for the nearest candidate, or nothing if none is near.
std::string Suggest(std::string_view typed, const std::vector<std::string>& candidates);

}  // namespace gpuprof::impl
