// What the results of CUDA calls mean. The runtime and the driver number them alike.
#pragma once

#include <algorithm>
#include <cstdint>
#include <iterator>
#include <string_view>

namespace gpuprof::impl {

// Whether the context can run nothing more, as after a kernel's fault or the hardware's.
inline bool EndsContext(std::int64_t result) {
  // By number, since older headers lack some of the names.
  constexpr int kSticky[] = {214, 220, 226, 700, 702, 710, 714, 715, 716, 717, 718, 719, 721};
  return std::find(std::begin(kSticky), std::end(kSticky), result) != std::end(kSticky);
}

// Calls go by their plain names. Libraries probe with queries, as NCCL does for kernels that the
// GPU lacks.
bool ErrorIsAnAnswer(std::string_view call);
bool IsFailure(std::string_view call, std::uint32_t result);

}  // namespace gpuprof::impl
