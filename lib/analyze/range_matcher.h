// Whether a record belongs to the ranges that a glob names.
#pragma once

#include <string>
#include <vector>

#include "lib/analyze/attribution.h"
#include "lib/analyze/instances.h"
#include "lib/analyze/intervals.h"

namespace gpuprof::impl {

enum class Match { kNo, kMaybe, kYes };

// For one process.
class RangeMatcher {
 public:
  // `shapes` says which shapes are those of matching ranges. Of those, it takes the `span`.
  RangeMatcher(const Model& model, const Process& process, const std::vector<bool>& shapes,
               InstanceSpan span = {});

  // Launched inside one of them. Maybe, if its call or its token's range is missing, or if a thread
  // with no range of its own launched it while one of them was open.
  [[nodiscard]] Match In(const Origin& origin) const;
  // Launched by any thread while one of them was open.
  [[nodiscard]] Match During(const Origin& origin) const;

  // The matching ranges, as indexes into the process's.
  [[nodiscard]] const std::vector<std::uint32_t>& instances() const { return instances_; }
  // As In, for each instance apart: calls fn(position in instances(), match) unless that is kNo.
  template <class F>
  void ForEachInstance(const Origin& origin, F fn) const {
    const auto& nodes = process_.range_index.nodes();
    for (std::uint32_t node = origin.node; node != kNone && inside_[node];
         node = nodes[node].parent) {
      const auto found = std::lower_bound(instances_.begin(), instances_.end(), nodes[node].range);
      if (found != instances_.end() && *found == nodes[node].range)
        fn(static_cast<std::size_t>(found - instances_.begin()), Match::kYes);
    }
    if (Settled(origin) && !roaming_.Touches(origin.from, origin.to)) return;
    const auto first = std::lower_bound(latest_end_.begin(), latest_end_.end(), origin.from);
    for (auto i = static_cast<std::size_t>(first - latest_end_.begin()); i < instances_.size();
         ++i) {
      const RangeEvent& range = process_.ranges[instances_[i]];
      if (range.start > origin.to) break;
      if (range.end < origin.from || (Settled(origin) && !Roams(range))) continue;
      fn(i, origin.basis == Origin::Basis::kTime ? Match::kYes : Match::kMaybe);
    }
  }
  // As During, for each instance apart.
  template <class F>
  void ForEachOpenInstance(const Origin& origin, F fn) const {
    const auto first = std::lower_bound(latest_end_.begin(), latest_end_.end(), origin.from);
    for (auto i = static_cast<std::size_t>(first - latest_end_.begin()); i < instances_.size();
         ++i) {
      const RangeEvent& range = process_.ranges[instances_[i]];
      if (range.start > origin.to) break;
      if (range.end < origin.from) continue;
      fn(i, range.start <= origin.from && origin.to <= range.end ? Match::kYes : Match::kMaybe);
    }
  }

 private:
  // It ended on another thread than it began on, or at an unknown time, and so owns no work for
  // certain.
  [[nodiscard]] bool Roams(const RangeEvent& range) const {
    return (model_.ShapeOf(range).flags & kRangeCrossThread) != 0 || range.end_unknown;
  }
  // Whether its thread's own ranges are all that it can be in, but for those that roam.
  static bool Settled(const Origin& origin) {
    return origin.node != kNone && !origin.waiter_unsure;
  }

  const Model& model_;
  const Process& process_;
  std::vector<bool> inside_;  // by node
  std::vector<std::uint32_t> instances_;
  std::vector<std::int64_t> latest_end_;  // of the instances so far
  Intervals open_;
  Intervals roaming_;
};

// By shape. Fails, listing the names that were seen, if no range matches.
Result<std::vector<bool>> MatchRangeShapes(const Model& model, const std::string& glob);

// "No range matches "x". The ranges seen are ...", with the nearest of them as the remedy.
Status NeverOccurred(const char* noun, const std::string& glob,
                     const std::vector<std::string>& seen);

}  // namespace gpuprof::impl
