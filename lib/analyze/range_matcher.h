// Whether a record belongs to the ranges that a glob names.
#pragma once

#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "lib/analyze/attribution.h"
#include "lib/analyze/instances.h"
#include "lib/analyze/intervals.h"
#include "lib/analyze/span_finder.h"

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
  // A range's position in instances(), or kNone.
  [[nodiscard]] std::uint32_t InstanceOf(std::uint32_t range) const { return positions_[range]; }

  using InstanceVisitor = absl::FunctionRef<void(std::size_t position, Match)>;
  // As In, for each instance apart, unless that is kNo.
  void ForEachInstance(const Origin& origin, InstanceVisitor fn) const;
  // As During, likewise.
  void ForEachOpenInstance(const Origin& origin, InstanceVisitor fn) const;

  // Whether an instance is among the ranges of a node, which may be kNone.
  [[nodiscard]] bool Inside(std::uint32_t node) const { return InnermostAt(node) != kNone; }
  // Which of the instances that were open at its launch it may be in, besides those of its node.
  enum class Reach { kNothing, kRoaming, kAll };
  [[nodiscard]] Reach ReachOf(const Origin& origin) const;
  // It ended on another thread than it began on, or at an unknown time, and so owns no work for
  // certain.
  [[nodiscard]] bool Roams(const RangeEvent& range) const {
    return (model_.ShapeOf(range).flags & kRangeCrossThread) != 0 || range.end_unknown;
  }

 private:
  [[nodiscard]] std::uint32_t InnermostAt(std::uint32_t node) const {
    return node == kNone ? kNone : innermost_[node];
  }
  // Whether its thread's own ranges are all that it can be in, but for those that roam.
  static bool Settled(const Origin& origin) {
    return origin.node != kNone && !origin.waiter_unsure;
  }

  const Model& model_;
  const Process& process_;
  std::vector<std::uint32_t> instances_;
  std::vector<std::uint32_t> positions_;  // by range
  std::vector<std::uint32_t> innermost_;  // by node: the nearest at or above it of an instance
  SpanFinder open_instances_, roaming_instances_;
  Intervals open_;
  Intervals roaming_;
};

// By shape. Fails, listing the names that were seen, if no range matches.
Result<std::vector<bool>> MatchRangeShapes(const Model& model, const std::string& glob);

// "No range matches "x". The ranges seen are ...", with the nearest of them as the remedy.
Status NeverOccurred(const char* noun, const std::string& glob,
                     const std::vector<std::string>& seen);

}  // namespace gpuprof::impl
