// Decides what a kernel's record stands for. Its own name may be an earlier kernel's, or that of a
// kernel by which the driver does a copy.
#pragma once

#include <cstdint>
#include <optional>
#include <unordered_map>

#include "lib/format/schema.h"
#include "lib/record/cupti/library.h"
#include "lib/record/sources/facts/cuda_facts.h"

namespace gpuprof::impl {

struct KernelIdentity {
  const char* name = "";               // it lasts at least as long as the record
  const KernelFacts* facts = nullptr;  // what CUDA said of it, if it was asked
  Kind kind = Kind::kKernel;
  bool name_in_doubt = false;
};

// Not thread-safe.
class KernelIdentifier {
 public:
  explicit KernelIdentifier(const CudaFacts& facts) : facts_(facts) {}

  // `launches_noted` is whether callbacks are on for launches.
  KernelIdentity Identify(const CUpti_ActivityKernel9& kernel, bool launches_noted) {
    if (kernel.graphNodeId != 0) return OfGraphNode(kernel);
    const std::optional<CallNote> note = facts_.notes.Read(kernel.correlationId);
    if (!note || note->kernel == nullptr) return OfUnnoted(kernel, launches_noted);
    return {note->kernel->name.c_str(), note->kernel};
  }

  // A record's pointer stands for its name only within one buffer.
  void OnNewBuffer() { nodes_.clear(); }

 private:
  struct Node {
    const char* recorded_name = nullptr;
    std::uint32_t block_threads = 0;
    std::int32_t dynamic_shared_bytes = 0;
    KernelIdentity identity;
  };

  [[nodiscard]] KernelIdentity OfUnnoted(const CUpti_ActivityKernel9& kernel,
                                         bool launches_noted) const;
  KernelIdentity OfGraphNode(const CUpti_ActivityKernel9& kernel);
  [[nodiscard]] KernelIdentity SearchGraph(const CUpti_ActivityKernel9& kernel) const;
  [[nodiscard]] bool RanAfterUnload(const CUpti_ActivityKernel9& kernel) const;

  const CudaFacts& facts_;
  std::unordered_map<std::uint64_t, Node> nodes_;  // by id
};

}  // namespace gpuprof::impl
