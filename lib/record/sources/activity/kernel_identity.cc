#include "lib/record/sources/activity/kernel_identity.h"

#include <algorithm>
#include <string_view>

#include "lib/base/names.h"

namespace gpuprof::impl {
namespace {

// In conditional bodies, and in graphs from before CUPTI attached, copy and memset nodes run as
// these kernels of the driver's, and are reported as such.
constexpr const char* kDriversCopies[] = {"memcpy128",     "memcpy128_unaligned", "memcpy32_post",
                                          "memcpy_post",   "memcpy_post_faster",  "memcpy_pre_post",
                                          "memcpyDtoD?D*", "memcpyA?Dto??D",      "memcpyD3DtoA?D"};
constexpr const char* kDriversMemsets[] = {"memset8", "memset16", "memset32"};

Kind KindBehind(std::string_view name) {
  const auto matches = [&](const char* glob) { return GlobMatch(glob, name); };
  if (std::any_of(std::begin(kDriversCopies), std::end(kDriversCopies), matches))
    return Kind::kCopy;
  if (std::any_of(std::begin(kDriversMemsets), std::end(kDriversMemsets), matches))
    return Kind::kMemset;
  return Kind::kKernel;
}

const char* RecordedName(const CUpti_ActivityKernel9& kernel) {
  return kernel.name == nullptr ? "" : kernel.name;
}

std::uint32_t BlockThreads(const CUpti_ActivityKernel9& kernel) {
  return static_cast<std::uint32_t>(kernel.blockX * kernel.blockY * kernel.blockZ);
}

}  // namespace

bool KernelIdentifier::RanAfterUnload(const CUpti_ActivityKernel9& kernel) const {
  const auto unload_ns = static_cast<std::uint64_t>(facts_.first_unload_ns.load());
  return unload_ns != 0 && (kernel.start == 0 || kernel.start > unload_ns);
}

KernelIdentity KernelIdentifier::OfUnnoted(const CUpti_ActivityKernel9& kernel,
                                           bool launches_noted) const {
  // A launch from before callbacks were switched on belongs to no window, whatever its name.
  const std::uint32_t first = facts_.first_noted_launch;
  const bool before_window =
      launches_noted && (first == 0 || static_cast<std::int32_t>(kernel.correlationId - first) < 0);
  return {RecordedName(kernel), nullptr, Kind::kKernel, !before_window && RanAfterUnload(kernel)};
}

KernelIdentity KernelIdentifier::SearchGraph(const CUpti_ActivityKernel9& kernel) const {
  const char* name = RecordedName(kernel);
  const GraphFacts* graph = facts_.graphs.Find(kernel.graphId);
  // CUPTI first meets the kernels of such a graph when it runs.
  if (graph == nullptr) return {name, nullptr, KindBehind(name), RanAfterUnload(kernel)};

  const KernelFacts* only_fit = nullptr;
  int fits = 0;
  bool has_name = false;
  for (const KernelFacts* known : graph->kernels) {
    const bool same_name = known->name == name;
    has_name |= same_name;
    if (known->block_threads != BlockThreads(kernel)) continue;
    if (known->dynamic_shared_bytes != static_cast<std::uint32_t>(kernel.dynamicSharedMemory))
      continue;
    if (same_name) return {name, known};
    only_fit = known;
    ++fits;
  }
  const Kind kind = graph->conditional && !has_name ? KindBehind(name) : Kind::kKernel;
  if (kind != Kind::kKernel || !graph->names_suspect) return {name, nullptr, kind};
  // The name is none of the graph's, so it is an earlier kernel's.
  if (fits == 1) return {only_fit->name.c_str(), only_fit};
  return {name, nullptr, Kind::kKernel, true};
}

KernelIdentity KernelIdentifier::OfGraphNode(const CUpti_ActivityKernel9& kernel) {
  Node& node = nodes_[kernel.graphNodeId];
  const bool known = node.recorded_name == RecordedName(kernel) &&
                     node.block_threads == BlockThreads(kernel) &&
                     node.dynamic_shared_bytes == kernel.dynamicSharedMemory;
  if (!known)
    node = {RecordedName(kernel), BlockThreads(kernel), kernel.dynamicSharedMemory,
            SearchGraph(kernel)};
  return node.identity;
}

}  // namespace gpuprof::impl
