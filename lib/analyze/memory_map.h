// Joins Unified Memory events, which have no correlation id, to memory by address and to kernels by
// time.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "lib/analyze/events.h"

namespace gpuprof::impl {

struct Model;
struct Process;

class MemoryMap {
 public:
  // One lifetime of an allocation, or one label. Region 0 is all the memory that is neither.
  struct Region {
    std::uint64_t address = 0;
    std::int64_t bytes = 0;
    std::uint32_t label = 0;      // an index into names; an allocation's is the first to cover it
    std::uint32_t event = kNone;  // the allocation's record, if it was seen
    std::uint32_t parent = 0;     // for a label, the allocation that it lies in
    bool is_label = false;
    std::int64_t freed_ns = 0;  // 0 if it never was
  };
  // The part of an event that falls in one region.
  struct Share {
    std::uint32_t region;
    std::int64_t bytes;
  };

  void Build(const Model& model, const Process& process);

  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }
  // The region that an allocation record made or freed; 0 if it freed memory from before Start.
  [[nodiscard]] std::uint32_t RegionOf(std::size_t allocation) const {
    return region_of_allocation_[allocation];
  }
  // For the process's nth Unified Memory event. Never empty; a fault that has several is ambiguous.
  [[nodiscard]] absl::Span<const Share> SharesOf(std::size_t um) const {
    return Slice(shares_, share_ends_, um);
  }
  // The kernels that were running, if the GPU caused the event; more than one is ambiguous.
  [[nodiscard]] absl::Span<const std::uint32_t> KernelsOf(std::size_t um) const {
    return Slice(kernels_, kernel_ends_, um);
  }

 private:
  class Builder;
  template <class T>
  static absl::Span<const T> Slice(const std::vector<T>& items,
                                   const std::vector<std::size_t>& ends, std::size_t i) {
    const std::size_t begin = i == 0 ? 0 : ends[i - 1];
    return {items.data() + begin, ends[i] - begin};
  }
  void FindKernels(const Model& model, const Process& process);

  std::vector<Region> regions_;
  std::vector<std::uint32_t> region_of_allocation_;
  std::vector<Share> shares_;
  std::vector<std::size_t> share_ends_;
  std::vector<std::uint32_t> kernels_;
  std::vector<std::size_t> kernel_ends_;
};

// Its label, or else the call and the code that made it.
std::string RegionName(const Model& model, const Process& process, std::uint32_t region);

}  // namespace gpuprof::impl
