// Reads a trace that may be larger than memory: whole if it fits, or else only around the time that
// a filter asks for, or else slice by slice.
//
//   const Result<Selection> outline = ForEachSlice(unread, filter, {[&](const Selection& slice) {
//     slice.ForEach(Kind::kKernel, [&](const Process&, const Event& kernel) { ... });
//     return Status();
//   }});
#pragma once

#include <gpuprof/filter.h>

#include <functional>
#include <optional>
#include <vector>

#include "lib/analyze/load.h"
#include "lib/analyze/selection.h"

namespace gpuprof::impl {

// What a reader will ask of the records that a time filter selects.
struct TimeNeeds {
  // Nothing that an excerpt could answer otherwise, so one is worth reading even if all would fit.
  bool only_nearby = false;
  bool all_memory = false;  // the allocations and labels of all times
};

// The whole trace, or an excerpt that serves for this filter. An excerpt has a remark that says so.
// Fails with kResourceExhausted if neither fits in GPUPROF_READ_LIMIT.
Result<Trace> ReadFor(const UnreadTrace& unread, const Filter& filter, const TimeNeeds& needs = {});

// Likewise, but nothing if slices are the way, which they also are when the whole only just fits.
Result<std::optional<Trace>> ReadUnlessLarge(const UnreadTrace& unread, const Filter& filter,
                                             const TimeNeeds& needs);

inline constexpr StatusCode kNotInSlices = StatusCode::kUnsupported;

using SliceVisitor = std::function<Status(const Selection&)>;

// Gives each visitor every slice: one process after another, in order of time. A slice's model has
// that one process, and its own indexes of names and shapes; see part.h. A visitor is called once
// at a time, but on any thread, and beside the others. Returns a selection of the trace's outline.
// Fails with kNotInSlices, before any visit, if slices would not give what a whole read does.
Result<Selection> WalkSlices(const UnreadTrace& unread, const Filter& filter,
                             const std::vector<SliceVisitor>& visitors);

// Likewise, but what ReadUnlessLarge gives is the only slice, and is also what is returned.
Result<Selection> ForEachSlice(const UnreadTrace& unread, const Filter& filter,
                               const std::vector<SliceVisitor>& visitors);

}  // namespace gpuprof::impl
