// Which allocations go when a context does.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "lib/analyze/call_roles.h"
#include "lib/analyze/lifetimes.h"

namespace gpuprof::impl {

// Is told of calls and allocations in order of time. Where the trace names both the context that
// ended and an allocation's own, they decide. Otherwise it goes by the calls, which tell for sure
// only in a program with one context at a time.
class ContextOwners {
 public:
  // `one_device`: the process used a single device, and so has a single primary context.
  ContextOwners(std::vector<Lifetime>& lifetimes, bool one_device)
      : lifetimes_(lifetimes), one_primary_(one_device) {}

  // For memory that goes with its context. `context` is 0 if the trace does not name it.
  void OnAllocation(std::uint32_t lifetime, std::uint32_t context, std::uint32_t thread);
  // The memory was reported again, as that of `context`.
  void OnRepeat(std::uint32_t lifetime, std::uint32_t context, bool in_same_call);
  void OnCall(CallRole role, const Shape& call, std::int64_t end_ns);

 private:
  // Allocations that share a fate.
  struct Group {
    std::vector<std::uint32_t> members;
    std::size_t doubted = 0;  // so many of the first are already marked as maybe freed
  };
  void Free(Group& group, std::int64_t time_ns);
  void Doubt(Group& group, std::int64_t time_ns);
  void EndNamedContext(std::uint32_t context, std::int64_t time_ns);
  void EndPrimaryContext(std::int64_t time_ns);
  void EndCreatedContext(std::int64_t time_ns);

  std::vector<Lifetime>& lifetimes_;
  bool one_primary_;
  bool older_contexts_ = false;  // there are signs of contexts that were created before Start
  int created_ = 0;              // contexts from cuCtxCreate that are still alive
  int retained_ = 0;
  std::map<std::uint32_t, bool> in_created_;  // by thread: one of those is surely current

  // Each allocation is in one group by the context that the trace names (0 for none),
  std::map<std::uint32_t, Group> named_;
  std::map<std::uint32_t, std::uint32_t> context_of_;  // by lifetime
  // and in one by what the calls suggest.
  Group of_primary_, of_created_, of_either_;
};

}  // namespace gpuprof::impl
