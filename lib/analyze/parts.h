// What the readers of an excerpt and of slices share.
#pragma once

#include <gpuprof/filter.h>

#include <cstdint>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "lib/analyze/load.h"
#include "lib/analyze/part_loader.h"

namespace gpuprof::impl {

struct PlannedTrace {
  std::unique_ptr<ChunkIndex> index;
  std::vector<ProcessPlan> processes;
  std::int64_t origin_ns = 0;
  Resolver resolver;
};

// Calls `use` with the plan, which is `thorough` as for PlanProcesses. If a chunk's head turns out
// to be false before `use` returns, does it all again without trusting any. Throws StatusError.
void WithPlan(const UnreadTrace& unread, std::uint64_t limit, bool thorough,
              absl::FunctionRef<void(PlannedTrace&)> use);

// Loads those processes' records into a model that has this `part`, names its shapes, and runs
// ArrangeProcess. Throws PartTooLarge if that takes more than `room`.
std::shared_ptr<Model> BuildPart(const PlannedTrace& trace,
                                 const std::vector<const ProcessPlan*>& processes,
                                 const PartRequest& request, const Part& part, std::uint64_t room,
                                 absl::FunctionRef<void(Model&)> name_shapes);

// Whether LinkGraphBodies found work to match, which takes all the launches of its graph.
inline bool HasLinkedBodies(const Process& process) {
  return !process.unsure_launches.ids.empty() ||
         !process.unsure_launches.by_start_and_shape.empty();
}

// Null if it does not fit in `limit`. The criteria have a time.
std::shared_ptr<const Model> ReadExcerpt(const UnreadTrace& unread, std::uint64_t limit,
                                         const internal::Criteria& criteria, bool all_memory);

}  // namespace gpuprof::impl
