// From CUPTI's allocation records to the program's own allocations.
//
// CUPTI reports memory once for each context, reports no release when a context goes, reports a
// graph's memory as anonymous pieces, and reports cuMemCreate's memory when it is made accessible.
#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "lib/analyze/events.h"

namespace gpuprof::impl {

struct Model;
struct Process;

struct Lifetime {
  enum class Role : std::uint8_t {
    kOrdinary,
    kVariable,    // __device__ or __managed__: it comes with its module, and is never a leak
    kLevel,       // a mipmapped array's second or later level: more bytes, but no new allocation
    kGraphPiece,  // a piece of the driver's reserve for graphs, not what the program asked for
    kView,        // a mapping that no cuMemCreate accounts for, and so perhaps no new memory
  };
  std::uint64_t address = 0;
  std::int64_t bytes = 0;
  std::uint32_t event = kNone;  // the allocation's record, if it was seen
  Role role = Role::kOrdinary;
  std::int64_t freed_ns = 0;  // by when it was surely gone; 0 if never
  // From when it may have been gone, as a context went or recording paused; 0 if no earlier.
  std::int64_t maybe_freed_ns = 0;

  [[nodiscard]] bool EndIsInDoubt() const {
    return maybe_freed_ns != 0 && maybe_freed_ns != freed_ns && role != Role::kVariable;
  }
};

// Variables and the driver's reserve for graphs are not the program's to free.
inline bool IsUnfreed(const Lifetime& allocation) {
  return allocation.freed_ns == 0 && allocation.role != Lifetime::Role::kVariable &&
         allocation.role != Lifetime::Role::kGraphPiece;
}

// A call that may have taken or kept memory of which there is no record.
struct HiddenAllocation {
  enum class Cause : std::uint8_t { kGraphNodes, kUnmappedHandle };
  std::uint32_t call;  // an index into the process's calls
  Cause cause;
};

// For users: what is not seen, and how to see it.
std::string ExplanationOf(HiddenAllocation::Cause cause);

struct Lifetimes {
  std::vector<Lifetime> all;             // in order of their records
  std::vector<std::uint32_t> of_record;  // kNone for the release of memory from before Start
  std::vector<HiddenAllocation> hidden;
};

// Drops the process's repeated allocation records, and adds gaps for what cannot be known.
Lifetimes FindLifetimes(const Model& model, Process& process);

}  // namespace gpuprof::impl
