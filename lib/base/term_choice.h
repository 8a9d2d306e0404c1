// Chooses the terms that tell kernels of one base name apart. Standard library only.
#pragma once

#include <cstddef>
#include <set>
#include <vector>

#include "lib/base/name_terms.h"

namespace gpuprof::impl {

struct TermChoice {
  NameTerms name;
  std::set<std::size_t> chosen{};  // indexes of its terms
};

// Gives each its subject, its type of element if those differ, and then a few more terms where that
// is not enough. Some may still be alike afterwards. Time follows the total number of terms.
void ChooseTerms(const std::vector<TermChoice*>& family);

}  // namespace gpuprof::impl
