// Which ranges were open on a thread at a time.
#pragma once

#include <cstdint>
#include <map>
#include <vector>

#include "lib/analyze/events.h"
#include "lib/analyze/waiters.h"
#include "lib/format/schema.h"

namespace gpuprof::impl {

// A set of open ranges is a node: its innermost range, and the node for the rest. With proper
// nesting there is one node for each range. Overlaps and tokens add more. The ranges of a
// thread that works for another lie inside those of the thread that waits for it.
class RangeIndex {
 public:
  struct Node {
    std::uint32_t range;   // an index into the process's ranges
    std::uint32_t parent;  // an earlier node, or kNone
    std::uint32_t depth;   // from 0
    bool lacks_parent;     // a token of one of its ranges names a range that is not in the trace
  };

  // What a thread's work belongs to.
  struct Open {
    std::uint32_t node = kNone;
    bool waiter_unsure = false;  // it works for another thread, whose ranges `node` may lack
  };

  struct Latest {
    std::uint32_t node = kNone;
    bool several = false;  // other threads had ranges open too
  };

  // `ranges` are sorted by start, the longer first.
  void Build(const std::vector<Shape>& shapes, const Array<RangeEvent>& ranges, Waiters waiters);

  [[nodiscard]] const std::vector<Node>& nodes() const { return nodes_; }
  // The node as of the range's beginning.
  [[nodiscard]] std::uint32_t NodeOf(std::size_t range) const { return node_of_range_[range]; }
  // kNone if no range was open.
  [[nodiscard]] std::uint32_t At(std::uint32_t thread, std::int64_t time) const;
  // Likewise, with the ranges of the thread that waits for this one.
  [[nodiscard]] Open OpenFor(std::uint32_t thread, std::int64_t time) const;
  [[nodiscard]] bool WaiterUnsure(std::uint32_t thread, std::int64_t time,
                                  std::uint32_t node) const;
  // Of all the threads that had a range open, the node that began last.
  [[nodiscard]] Latest LatestAt(std::int64_t time) const;
  // False if it gave up on following overlaps.
  [[nodiscard]] bool exact() const { return exact_; }

 private:
  struct Step {
    std::int64_t time;
    std::uint32_t node;
  };
  struct LatestStep {
    std::int64_t time;
    Latest latest;
  };
  class Builder;
  void MergeSteps();
  static std::uint32_t At(const std::vector<Step>& steps, std::int64_t time);
  [[nodiscard]] Open OfWaiter(std::int64_t time) const;
  [[nodiscard]] bool Within(std::uint32_t node, std::uint32_t outer) const;

  Waiters waiters_;
  std::vector<Node> nodes_;
  std::vector<std::uint32_t> node_of_range_;
  std::map<std::uint32_t, std::vector<Step>> steps_;  // by thread
  std::vector<LatestStep> merged_steps_;  // of all threads, if there are too many to ask each
  bool exact_ = true;
};

}  // namespace gpuprof::impl
