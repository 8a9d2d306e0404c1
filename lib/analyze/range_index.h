// Which ranges were open on a thread at a time.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "lib/analyze/events.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

// A set of open ranges is a node: its innermost range, and the node for the rest. With proper
// nesting there is one node for each range. Overlaps and tokens add more.
class RangeIndex {
 public:
  struct Node {
    std::uint32_t range;   // an index into the process's ranges
    std::uint32_t parent;  // an earlier node, or kNone
    std::uint32_t depth;   // from 0
  };

  // `ranges` are sorted by start, the longer first.
  void Build(const std::vector<Shape>& shapes, const Array<RangeEvent>& ranges);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  // The node as of the range's beginning.
  [[nodiscard]] std::uint32_t NodeOf(std::size_t range) const { return node_of_range_[range]; }
  // kNone if no range was open.
  [[nodiscard]] std::uint32_t At(std::uint32_t thread, std::int64_t time) const;
  // The node of each thread that had a range open.
  [[nodiscard]] std::vector<std::uint32_t> AtAnyThread(std::int64_t time) const;
  // False if it gave up on following overlaps.
  [[nodiscard]] bool exact() const { return exact_; }

 private:
  struct Step {
    std::int64_t time;
    std::uint32_t node;
  };
  class Builder;
  static std::uint32_t At(const std::vector<Step>& steps, std::int64_t time);

  std::vector<Node> nodes_;
  std::vector<std::uint32_t> node_of_range_;
  std::map<std::uint32_t, std::vector<Step>> steps_;  // by thread
  bool exact_ = true;
};

}  // namespace gpuprof::impl
