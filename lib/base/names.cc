#include "lib/base/names.h"

#include <cxxabi.h>

#include <algorithm>
#include <cctype>
#include <cstdlib>
#include <memory>

#include "lib/base/range_names.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

constexpr std::size_t kNone = std::string_view::npos;

bool IsDigit(char c) { return c >= '0' && c <= '9'; }

// Removes a bracketed group from the end, such as "(int)" or "<float, 2>".
std::string_view WithoutTrailing(std::string_view name, char open, char close) {
  if (name.empty() || name.back() != close) return name;
  int depth = 0;
  for (std::size_t at = name.size(); at-- > 1;) {
    if (name[at] == close) ++depth;
    if (name[at] == open && --depth == 0) return name.substr(0, at);
  }
  return name;
}

// What follows the last `separator` outside all brackets.
std::string_view AfterLast(std::string_view name, char separator) {
  int depth = 0;
  for (std::size_t at = name.size(); at-- > 0;) {
    if (Contains(">)}", name.substr(at, 1))) ++depth;
    if (Contains("<({", name.substr(at, 1))) --depth;
    if (depth == 0 && name[at] == separator) return name.substr(at + 1);
  }
  return name;
}

// Reads the leading identifiers of a name that the demangler refused: _ZN2ns5scaleI... is
// ns::scale.
std::string LeadingIdentifiers(std::string_view mangled) {
  const bool nested = StartsWith(mangled, "_ZN");
  std::size_t at = nested || StartsWith(mangled, "_ZL") ? 3 : 2;
  std::string name;
  while (at < mangled.size() && IsDigit(mangled[at]) && (nested || name.empty())) {
    std::size_t length = 0;
    for (; at < mangled.size() && IsDigit(mangled[at]) && length < mangled.size(); ++at) {
      length = length * 10 + static_cast<std::size_t>(mangled[at] - '0');
    }
    name.append(name.empty() ? "" : "::").append(mangled.substr(at, length));
    at += length;
  }
  return name.empty() ? std::string(mangled) : name;
}

std::string WithoutSpaces(std::string_view text) {
  std::string out(text);
  out.erase(std::remove(out.begin(), out.end(), ' '), out.end());
  return out;
}

// Removes one of _ptsz, _ptds and _v<digits>.
std::string_view WithoutSuffix(std::string_view name) {
  const std::size_t at = name.rfind('_');
  if (at == kNone) return name;
  const std::string_view suffix = name.substr(at + 1);
  const bool version = suffix.size() > 1 && suffix[0] == 'v' &&
                       std::all_of(suffix.begin() + 1, suffix.end(), IsDigit);
  return version || suffix == "ptsz" || suffix == "ptds" ? name.substr(0, at) : name;
}

}  // namespace

bool GlobMatch(std::string_view glob, std::string_view text) {
  std::size_t g = 0;
  std::size_t after_star = kNone;
  std::size_t retry = 0;
  for (std::size_t t = 0; t < text.size();) {
    if (g < glob.size() && glob[g] == '*') {
      after_star = ++g;
      retry = t;
      continue;
    }
    const std::size_t escape = g + 1 < glob.size() && glob[g] == '\\' ? 1 : 0;
    if (g < glob.size() && (glob[g] == '?' || glob[g + escape] == text[t])) {
      g += 1 + escape;
      ++t;
    } else if (after_star != kNone) {
      g = after_star;
      t = ++retry;
    } else {
      return false;
    }
  }
  return glob.find_first_not_of('*', g) == kNone;
}

bool RangeMatches(std::string_view glob, std::string_view domain, std::string_view name) {
  if (glob == name || GlobMatch(glob, name) || glob == OperatorName(name)) return true;
  if (domain.empty()) return Contains(glob, ":") && GlobMatch(glob, ":" + std::string(name));
  const std::string shown = std::string(domain).append(":").append(name);
  return glob == shown || GlobMatch(glob, shown);
}

std::string Demangle(std::string_view mangled) {
  std::string name(mangled);
  if (!StartsWith(name, "_Z") || name.find('\0') != kNone) return name;
  const std::unique_ptr<char, decltype(&std::free)> demangled(
      abi::__cxa_demangle(name.c_str(), nullptr, nullptr, nullptr), &std::free);
  return demangled ? demangled.get() : name;
}

KernelName KernelName::Of(std::string_view mangled, std::string_view demangled) {
  KernelName name;
  name.mangled = mangled;
  name.full = demangled.empty() ? Demangle(mangled) : std::string(demangled);
  if (StartsWith(name.full, "_Z")) {
    // The mangled form stands in for the template arguments: it holds their identifiers.
    name.templated = name.full;
    name.qualified = LeadingIdentifiers(name.full);
  } else {
    const std::string_view head = WithoutTrailing(name.full, '(', ')');
    name.templated = head.size() < name.full.size() ? AfterLast(head, ' ') : head;
    name.qualified = WithoutTrailing(name.templated, '<', '>');
  }
  name.base = AfterLast(name.qualified, ':');
  name.brief = name.templated;
  return name;
}

bool KernelName::Matches(std::string_view glob) const {
  const std::string pattern = WithoutSpaces(glob);
  const auto matches = [&](std::string_view form) {
    return GlobMatch(pattern, WithoutSpaces(form));
  };
  return matches(templated) || matches(qualified) || matches(base) ||
         matches(AfterLast(templated, ':')) || glob == mangled || pattern == WithoutSpaces(full) ||
         "void" + pattern == WithoutSpaces(full);
}

std::string_view PlainCallName(std::string_view name) {
  while (WithoutSuffix(name) != name) name = WithoutSuffix(name);
  return name;
}

bool MatchesAnyGlob(std::initializer_list<const char*> globs, std::string_view text) {
  return std::any_of(globs.begin(), globs.end(),
                     [&](const char* glob) { return GlobMatch(glob, text); });
}

bool IsAllocatingCall(std::string_view call) {
  return MatchesAnyGlob({"cudaMalloc*", "cuMemAlloc*", "cu*HostAlloc", "cu*HostRegister",
                         "cuMemCreate", "cuMemMap", "cu*Array*Create", "cu*GraphAddMemAllocNode"},
                        call);
}

bool IsFreeingCall(std::string_view call) {
  return MatchesAnyGlob({"cudaFree*", "cuMemFree*", "cu*HostUnregister", "cuMemRelease",
                         "cuMemUnmap", "cu*ArrayDestroy"},
                        call);
}

bool CallMatches(std::string_view glob, std::string_view name) {
  if (StartsWith(name, "__cuda") && CallMatches(glob, name.substr(2))) return true;
  for (; !GlobMatch(glob, name); name = WithoutSuffix(name)) {
    if (WithoutSuffix(name) == name) return false;
  }
  return true;
}

}  // namespace gpuprof::impl
