// A kernel's name taken apart into the words that people tell kernels by. Standard library only.
#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/names.h"

namespace gpuprof::impl {

struct NameTerm {
  enum class Role : std::uint8_t {
    kScope,     // a namespace, or a class before ::
    kName,      // of a class
    kFunction,  // that holds a lambda, or whose address is taken
    kType,      // of an element, in a short spelling: float, bf16, ulong
    kValue,     // 128, true, lambda#2
  };
  enum class Place : std::uint8_t { kBeforeName, kTemplateArgument, kParameter };

  std::string text;
  Role role = Role::kName;
  Place place = Place::kTemplateArgument;
  std::uint32_t depth = 0;  // how many angle brackets are open
  std::string library{};    // its outermost namespace; empty if it has none
};

struct NameTerms {
  std::string base;             // all of a name that is not C++'s
  std::vector<NameTerm> terms;  // in the name's order
  // Its template arguments are few and plain, so that a short name keeps them all.
  bool simple = true;
};

// Reads GCC's and NVIDIA's spellings, and as much as it can of a name that stayed mangled.
NameTerms TermsOf(const KernelName& name);
// Of a short name, as someone typed it.
NameTerms TermsOfShortName(std::string_view text);

// Without a closing _kernel, _cuda or _impl, unless little else would be left.
std::string_view WithoutBoilerplate(std::string_view identifier);

}  // namespace gpuprof::impl
