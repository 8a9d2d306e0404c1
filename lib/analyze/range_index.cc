#include "lib/analyze/range_index.h"

#include <algorithm>
#include <queue>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"

namespace gpuprof::impl {

class RangeIndex::Builder {
 public:
  Builder(RangeIndex& index, const std::vector<Shape>& shapes, const Array<RangeEvent>& ranges)
      : index_(index), shapes_(shapes), ranges_(ranges), budget_(16 * ranges.size() + (1 << 20)) {
    for (const RangeEvent& range : ranges) {
      if (range.parent_id != 0) carried_[range.parent_id] = kNone;
    }
  }

  void Run() {
    for (std::uint32_t i = 0; i < ranges_.size(); ++i) Begin(i);
    for (auto& [id, thread] : threads_) {
      CloseUntil(thread, kEndOfTime, kEndOfTime);
      index_.steps_[id] = std::move(thread.steps);
    }
  }

 private:
  struct Thread {
    std::vector<std::uint32_t> stack;  // nodes, one for each open range
    std::priority_queue<std::pair<std::int64_t, std::uint32_t>>
        ends;  // minus the end, and the range
    std::vector<Step> steps;

    [[nodiscard]] std::uint32_t Top() const { return stack.empty() ? kNone : stack.back(); }
  };

  bool Afford(std::size_t work) {
    index_.exact_ = index_.exact_ && work <= budget_;
    if (index_.exact_) budget_ -= work;
    return index_.exact_;
  }

  std::uint32_t AddNode(std::uint32_t range, std::uint32_t parent) {
    const std::uint64_t token = ranges_[range].parent_id;
    Node node{range, parent, 0, token != 0 && carried_.at(token) == kNone};
    if (parent != kNone) {
      node.depth = index_.nodes_[parent].depth + 1;
      node.lacks_parent |= index_.nodes_[parent].lacks_parent;
    }
    index_.nodes_.push_back(node);
    return static_cast<std::uint32_t>(index_.nodes_.size() - 1);
  }

  // Puts `range` on top of `below`, after the ranges that its token brings from another thread.
  std::uint32_t Stack(std::uint32_t range, std::uint32_t below) {
    const auto token =
        ranges_[range].parent_id == 0 ? carried_.end() : carried_.find(ranges_[range].parent_id);
    if (token == carried_.end() || token->second == kNone) return AddNode(range, below);
    if (below == kNone) return AddNode(range, token->second);
    const std::vector<Node>& nodes = index_.nodes_;
    if (!Afford(nodes[below].depth + nodes[token->second].depth)) return AddNode(range, below);
    absl::flat_hash_set<std::uint32_t> present;
    for (std::uint32_t node = below; node != kNone; node = nodes[node].parent)
      present.insert(nodes[node].range);
    std::vector<std::uint32_t> brought;
    for (std::uint32_t node = token->second; node != kNone; node = nodes[node].parent) {
      if (!present.contains(nodes[node].range)) brought.push_back(nodes[node].range);
    }
    for (auto outer = brought.rbegin(); outer != brought.rend(); ++outer)
      below = AddNode(*outer, below);
    return AddNode(range, below);
  }

  // What a worker's outermost range lies in: the waiting thread's ranges, if they all outlast it.
  std::uint32_t Adopter(const RangeEvent& range) {
    const auto waiter = threads_.find(index_.waiters_.At(range.start));
    if (waiter == threads_.end()) return kNone;
    Thread& thread = waiter->second;
    CloseUntil(thread, range.start - 1, kEndOfTime);
    return thread.ends.empty() || -thread.ends.top().first < range.end ? kNone : thread.Top();
  }

  void Begin(std::uint32_t i) {
    const RangeEvent& range = ranges_[i];
    const Shape& shape = shapes_[range.shape];
    Thread& thread = threads_[shape.thread];
    CloseUntil(thread, range.start, range.end);
    const bool adopted = thread.stack.empty() && index_.waiters_.IsWorker(shape.thread);
    const std::uint32_t node = Stack(i, adopted ? Adopter(range) : thread.Top());
    index_.node_of_range_.push_back(node);
    if (const auto token = carried_.find(range.id); token != carried_.end()) token->second = node;
    const bool roams = (shape.flags & kRangeCrossThread) != 0 || range.end_unknown;
    if (!range.timed() || shape.type == kMark || roams) return;
    thread.stack.push_back(node);
    thread.ends.emplace(-range.end, i);
    thread.steps.push_back({range.start, node});
  }

  // Closes what ends by `time`, unless it also holds a range that lasts until `next_end`.
  void CloseUntil(Thread& thread, std::int64_t time, std::int64_t next_end) {
    while (!thread.ends.empty() && -thread.ends.top().first <= time &&
           -thread.ends.top().first < next_end) {
      const auto [minus_end, range] = thread.ends.top();
      thread.ends.pop();
      // Those that opened after it and outlast it are stacked again without it.
      std::vector<std::uint32_t> above;
      for (; index_.nodes_[thread.Top()].range != range && Afford(1); thread.stack.pop_back()) {
        above.push_back(index_.nodes_[thread.Top()].range);
      }
      thread.stack.pop_back();
      for (auto outer = above.rbegin(); outer != above.rend(); ++outer)
        thread.stack.push_back(Stack(*outer, thread.Top()));
      thread.steps.push_back({-minus_end, thread.Top()});
    }
  }

  RangeIndex& index_;
  const std::vector<Shape>& shapes_;
  const Array<RangeEvent>& ranges_;
  std::size_t budget_;  // overlaps could otherwise take quadratic time and memory
  absl::flat_hash_map<std::uint64_t, std::uint32_t>
      carried_;  // the nodes of ranges that tokens name
  std::map<std::uint32_t, Thread> threads_;
};

void RangeIndex::Build(const std::vector<Shape>& shapes, const Array<RangeEvent>& ranges,
                       Waiters waiters) {
  waiters_ = std::move(waiters);
  nodes_.reserve(ranges.size());
  node_of_range_.reserve(ranges.size());
  Builder(*this, shapes, ranges).Run();
  constexpr std::size_t kMostThreadsAsked = 16;
  if (steps_.size() > kMostThreadsAsked) MergeSteps();
}

void RangeIndex::MergeSteps() {
  struct Change {
    std::int64_t time;
    std::uint32_t from, to;  // nodes
  };
  std::vector<Change> changes;
  for (const auto& [thread, steps] : steps_) {
    Change last{0, kNone, kNone};
    for (const Step& step : steps) {
      last = {std::max(last.time, step.time), last.to, step.node};
      changes.push_back(last);
    }
  }
  std::stable_sort(changes.begin(), changes.end(),
                   [](const Change& a, const Change& b) { return a.time < b.time; });
  std::multiset<std::uint32_t> open;
  merged_steps_.reserve(changes.size());
  for (const Change& change : changes) {
    if (change.from != kNone) open.erase(open.find(change.from));
    if (change.to != kNone) open.insert(change.to);
    merged_steps_.push_back(
        {change.time, {open.empty() ? kNone : *open.rbegin(), open.size() > 1}});
  }
}

std::uint32_t RangeIndex::At(const std::vector<Step>& steps, std::int64_t time) {
  const auto after = std::partition_point(steps.begin(), steps.end(),
                                          [&](const Step& step) { return step.time <= time; });
  return after == steps.begin() ? kNone : (after - 1)->node;
}

std::uint32_t RangeIndex::At(std::uint32_t thread, std::int64_t time) const {
  const auto found = steps_.find(thread);
  return found == steps_.end() ? kNone : At(found->second, time);
}

RangeIndex::Open RangeIndex::OfWaiter(std::int64_t time) const {
  const std::uint32_t waiter = waiters_.At(time);
  return waiter == kNone ? Open{kNone, true} : Open{At(waiter, time), false};
}

bool RangeIndex::Within(std::uint32_t node, std::uint32_t outer) const {
  // A parent is an earlier node.
  while (node != kNone && node > outer) node = nodes_[node].parent;
  return outer == kNone || node == outer;
}

bool RangeIndex::WaiterUnsure(std::uint32_t thread, std::int64_t time, std::uint32_t node) const {
  if (!waiters_.IsWorker(thread)) return false;
  const Open waiter = OfWaiter(time);
  return waiter.waiter_unsure || !Within(node, waiter.node);
}

RangeIndex::Open RangeIndex::OpenFor(std::uint32_t thread, std::int64_t time) const {
  const std::uint32_t own = At(thread, time);
  if (own == kNone && waiters_.IsWorker(thread)) return OfWaiter(time);
  return {own, WaiterUnsure(thread, time, own)};
}

// Nodes are made in order of time, so the largest is the one that began last.
RangeIndex::Latest RangeIndex::LatestAt(std::int64_t time) const {
  if (!merged_steps_.empty()) {
    const auto after =
        std::partition_point(merged_steps_.begin(), merged_steps_.end(),
                             [&](const LatestStep& step) { return step.time <= time; });
    return after == merged_steps_.begin() ? Latest() : (after - 1)->latest;
  }
  Latest latest;
  for (const auto& [thread, steps] : steps_) {
    const std::uint32_t node = At(steps, time);
    if (node == kNone) continue;
    latest = latest.node == kNone ? Latest{node, false} : Latest{std::max(node, latest.node), true};
  }
  return latest;
}

}  // namespace gpuprof::impl
