// How much each term of a kernel's name says about what the kernel does. Standard library only.
#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "lib/base/name_terms.h"

namespace gpuprof::impl {

// The interest of policies, iterators and other plumbing, and of all that is no class or function.
inline constexpr int kNoInterest = 0;

// By term.
std::vector<int> InterestsOf(const NameTerms& name);

// The term that says what a general kernel does here, such as its functor, or its lambda's
// function.
std::optional<std::size_t> SubjectOf(const NameTerms& name, const std::vector<int>& interests);

// The first floating-point type among the template arguments, or else the first type.
std::optional<std::size_t> ElementTypeOf(const NameTerms& name);

}  // namespace gpuprof::impl
