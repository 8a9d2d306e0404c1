// Which part of a trace a Model holds, when the trace is too large to be held whole.
#pragma once

#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <vector>

#include "lib/analyze/events.h"

namespace gpuprof::impl {

struct Part {
  enum class Role {
    kWhole,
    // Of every process, the records of some time and those that they need.
    kExcerpt,
    // The same of one process. It owns the records that start in its time, and each record of the
    // trace has one owner. The others are there to be joined with, and no Selection gives them.
    kSlice,
    // What is left once every slice has been seen: the processes, windows and gaps of the whole,
    // and one record of each sort, so that a name can be looked up. It owns none.
    kOutline,
  };
  Role role = Role::kWhole;
  std::int64_t from_ns = INT64_MIN;
  std::int64_t until_ns = INT64_MAX;  // the first start that it does not own

  // Of a slice: its process's place among those of the trace, and how many those are.
  std::size_t process = 0;
  std::size_t processes = 0;
  // Of a slice: later ones own no work of a range that ended before this.
  std::int64_t settled_ns = 0;
  std::set<std::int64_t> streams;  // with work in the trace, though perhaps not in this part
  std::vector<std::string> narrowing_notes;  // of the outline: those that the slices gave

  [[nodiscard]] bool Owns(const Event& event) const {
    return event.start >= from_ns && event.start < until_ns;
  }
  // Whether a name that it lacks is lacking in the trace.
  [[nodiscard]] bool has_every_name() const {
    return role == Role::kWhole || role == Role::kOutline;
  }
};

}  // namespace gpuprof::impl
