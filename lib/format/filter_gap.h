// The gap that counts the kernels that a filter left out. The reader knows it by its words.
#pragma once

#include <cstdint>
#include <string>
#include <string_view>

#include "lib/base/text.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

inline constexpr std::string_view kBeforeFilterGlob = "Kernels that do not match ";
inline constexpr std::string_view kAfterFilterGlob = " were left out.";
// These are counted apart, since one launch stands for any number of them.
inline constexpr std::string_view kFilteredInGraphs = " These ran in graphs.";

inline Gap FilterGap(std::string_view glob, std::uint64_t kernels, bool in_graphs) {
  std::string cause = std::string(kBeforeFilterGlob) + Quoted(glob);
  cause += kAfterFilterGlob;
  if (in_graphs) cause += kFilteredInGraphs;
  return {Bit(Source::kKernels), CoverageState::kPartial, cause,
          "Unset GPUPROF_KERNEL (--kernel) to keep them all.", kernels};
}

inline bool CountsKernelsOfGraphs(const Gap& gap) {
  const std::string_view cause = gap.cause;
  return cause.size() > kFilteredInGraphs.size() &&
         cause.substr(cause.size() - kFilteredInGraphs.size()) == kFilteredInGraphs;
}

}  // namespace gpuprof::impl
