// Numbers the instances of a range, for Skip and Count. docs/reports.md says what an instance is.
#pragma once

#include <gpuprof/filter.h>
#include <gpuprof/status.h>

#include <cstdint>
#include <string>
#include <vector>

#include "lib/analyze/model.h"

namespace gpuprof::impl {

// The places, from 0, of the instances that count.
struct InstanceSpan {
  std::int64_t first = 0;
  std::int64_t end = INT64_MAX;

  [[nodiscard]] bool all() const { return first == 0 && end == INT64_MAX; }
  [[nodiscard]] bool Holds(std::int64_t place) const { return first <= place && place < end; }
};

// Fails on a negative number, a count of 0, or a choice that follows no range.
Status ValidateInstances(const internal::Criteria& criteria);
// What every choice for this glob keeps. The criteria must be valid.
InstanceSpan InstanceSpanOf(const internal::Criteria& criteria, const std::string& glob);

struct InstancePlaces {
  // kNone for a range that does not match. One inside another instance has that one's place.
  std::vector<std::uint32_t> by_range;
  std::uint32_t count = 0;
};
// `shapes` says which shapes are those of matching ranges.
InstancePlaces PlacesOfInstances(const Model& model, const Process& process,
                                 const std::vector<bool>& shapes);

// A note if some process has fewer instances than the span asks for; otherwise empty. Fails if no
// process has any of them.
Result<std::string> InstanceShortfall(const Model& model, const std::string& glob,
                                      const std::vector<bool>& shapes, InstanceSpan span);

// Whether a range may have been lost from before others, whose places are then wrong.
bool MayLackInstances(const Model& model);

}  // namespace gpuprof::impl
