// Kernels' names for people to read and to paste: for_each_kernel<triad>,
// elementwise<MulFunctor, bf16>, sm90_xmma_gemm..nt..on. Standard library only.
#pragma once

#include <string_view>
#include <vector>

#include "lib/base/names.h"

namespace gpuprof::impl {

// Sets each `brief`. Two are equal only if the full names are, and none is a spelling of another of
// these kernels. Their order does not matter.
void GiveShortNames(std::vector<KernelName>& names);

// Whether it could be this kernel's short name, among whichever other kernels.
bool MayBeShortNameOf(std::string_view text, const KernelName& name);

// By name: those that the glob Matches, or else those whose short name it is. If there are none, it
// may be a short name from another trace, and selects all that it could stand for.
std::vector<bool> MatchKernels(const std::vector<KernelName>& names, std::string_view glob);

}  // namespace gpuprof::impl
