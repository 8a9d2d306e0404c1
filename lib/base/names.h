// Globs, and the spellings of kernel and API names. Standard library only.
#pragma once

#include <initializer_list>
#include <string>
#include <string_view>

namespace gpuprof::impl {

// * is any text, ? any one byte, and \ takes the next character literally.
bool GlobMatch(std::string_view glob, std::string_view text);

bool MatchesAnyGlob(std::initializer_list<const char*> globs, std::string_view text);

// Matches a range by its name or by "domain:name", as a glob or to the letter.
bool RangeMatches(std::string_view glob, std::string_view domain, std::string_view name);

// The name itself if it is not a mangled name, or is too long for the demangler.
std::string Demangle(std::string_view mangled);

struct KernelName {
  std::string mangled;
  std::string full;       // void ns::scale<float, 2>(float*)
  std::string templated;  // ns::scale<float, 2>
  std::string qualified;  // ns::scale
  std::string base;       // scale
  std::string brief;      // for people to read: what tells it from the trace's other kernels

  // `demangled` is another tool's spelling, if there is one.
  static KernelName Of(std::string_view mangled, std::string_view demangled = {});
  // With or without namespaces and template arguments. Spaces do not count. The whole name, as a
  // table prints it, matches to the letter only, since its asterisks are pointers.
  [[nodiscard]] bool Matches(std::string_view glob) const;
};

// cudaMemcpyAsync_ptsz_v7000 and cuMemAlloc_v2 give cudaMemcpyAsync and cuMemAlloc.
std::string_view PlainCallName(std::string_view name);

// These take a plain name. Memory of every kind counts, and pinning too.
bool IsAllocatingCall(std::string_view call);
bool IsFreeingCall(std::string_view call);

// Matches with any or none of those suffixes, and __cudaLaunchKernel without its underscores too.
bool CallMatches(std::string_view glob, std::string_view name);

}  // namespace gpuprof::impl
