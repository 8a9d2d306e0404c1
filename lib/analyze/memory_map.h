// Joins Unified Memory events, which have no correlation id, to memory by address and to kernels by
// time.
#pragma once

#include <algorithm>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "absl/types/span.h"
#include "lib/analyze/events.h"
#include "lib/analyze/lifetimes.h"

namespace gpuprof::impl {

struct Model;
struct Process;
struct Shape;

class MemoryMap {
 public:
  // One lifetime of an allocation, or one label. Region 0 is all the memory that is neither.
  struct Region : Lifetime {
    std::uint32_t label = 0;   // an index into names; an allocation's is the first to cover it
    std::uint32_t parent = 0;  // for a label, the allocation that it lies in
    bool is_label = false;
  };
  // The part of an event that falls in one region.
  struct Share {
    std::uint32_t region;
    std::int64_t bytes;
  };

  // Also drops the process's repeated allocation records, and adds the gaps that its allocations
  // and Unified Memory events show.
  void Build(const Model& model, Process& process);

  [[nodiscard]] const std::vector<Region>& regions() const { return regions_; }
  // The region that an allocation record made or freed; 0 if it freed memory from before Start.
  [[nodiscard]] std::uint32_t RegionOf(std::size_t allocation) const {
    return region_of_allocation_[allocation];
  }
  // A region itself, or for a label the allocation that it lies in; 0 if that was not seen.
  [[nodiscard]] std::uint32_t AllocationOf(std::uint32_t region) const {
    return regions_[region].is_label ? regions_[region].parent : region;
  }
  [[nodiscard]] const std::vector<HiddenAllocation>& hidden_allocations() const { return hidden_; }

  // For the process's nth Unified Memory event. Never empty; a fault that has several is ambiguous.
  [[nodiscard]] absl::Span<const Share> SharesOf(std::size_t um) const {
    return absl::MakeConstSpan(shares_).subspan(joins_[um].first_share, joins_[um].shares);
  }
  // The kernels that were running, if the GPU caused the event; more than one is ambiguous.
  [[nodiscard]] absl::Span<const std::uint32_t> KernelsOf(std::size_t um) const {
    return absl::MakeConstSpan(kernels_).subspan(joins_[um].first_kernel, joins_[um].kernels);
  }
  // What one event may cost is bounded. Past that, these are true and the lists above lack some.
  [[nodiscard]] bool HasMoreShares(std::size_t um) const { return joins_[um].more_shares; }
  [[nodiscard]] bool HasMoreKernels(std::size_t um) const { return joins_[um].more_kernels; }
  // Whether the event lies in no region. Its one share is then a neighbour's padding, unless it is
  // in one of the OlderBlocks.
  [[nodiscard]] bool IsStray(std::size_t um) const { return joins_[um].stray; }

 private:
  class RegionFinder;
  class Sharer;
  struct Join {
    std::size_t first_share = 0, first_kernel = 0;
    std::uint32_t shares = 0;
    std::uint16_t kernels = 0;
    bool more_shares = false, more_kernels = false, stray = false;
  };
  void FindKernels(const Model& model, const Process& process);

  std::vector<Region> regions_;
  std::vector<std::uint32_t> region_of_allocation_;
  std::vector<HiddenAllocation> hidden_;
  std::vector<Join> joins_;  // by Unified Memory event
  std::vector<Share> shares_;
  std::vector<std::uint32_t> kernels_;
};

// The blocks in which the program has used a page of no region, and which so hold memory from
// before Start. A slice's own map knows only its own events, so what spans slices keeps one of
// these.
class OlderBlocks {
 public:
  // Takes the stray events in order, and returns whether this one lies in such a block.
  bool Follow(const Shape& shape, std::uint64_t address);

 private:
  std::set<std::uint64_t> blocks_;
};

// Whether a Unified Memory event of this shape comes from running a kernel.
bool CausedByKernel(const Shape& shape);

// Its label, or else the call and the code that made it.
std::string RegionName(const Model& model, const Process& process, std::uint32_t region);

}  // namespace gpuprof::impl
