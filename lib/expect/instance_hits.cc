#include "lib/expect/instance_hits.h"

#include <algorithm>
#include <map>
#include <tuple>
#include <utility>

namespace gpuprof::impl {
namespace {

constexpr std::size_t kHitsPerBlock = 32;

}  // namespace

void InstanceHits::Shelf::Finish(const Model& model) {
  const auto before = [](const Entry& a, const Entry& b) {
    return std::tie(a.key, a.hit.event) < std::tie(b.key, b.hit.event);
  };
  if (!std::is_sorted(entries_.begin(), entries_.end(), before))
    std::sort(entries_.begin(), entries_.end(), before);
  const std::size_t blocks = entries_.size() / kHitsPerBlock;
  sums_.resize(2 * blocks);
  for (std::size_t i = 0; i < blocks * kHitsPerBlock; ++i)
    sums_[blocks + i / kHitsPerBlock].Add(model, entries_[i].hit);
  for (std::size_t i = sums_.size(); i-- > 2;) sums_[i / 2].Add(sums_[i]);
}

absl::Span<const InstanceHits::Shelf::Entry> InstanceHits::Shelf::Between(std::int64_t first,
                                                                          std::int64_t last) const {
  const auto begin = std::partition_point(entries_.begin(), entries_.end(),
                                          [&](const Entry& entry) { return entry.key < first; });
  const auto end = std::partition_point(begin, entries_.end(),
                                        [&](const Entry& entry) { return entry.key <= last; });
  return all().subspan(static_cast<std::size_t>(begin - entries_.begin()),
                       static_cast<std::size_t>(end - begin));
}

void InstanceHits::Shelf::AddUp(const Model& model, absl::Span<const Entry> part,
                                HitTotals& totals) const {
  auto begin = static_cast<std::size_t>(part.data() - entries_.data());
  std::size_t end = begin + part.size();
  while (begin < end && begin % kHitsPerBlock != 0) totals.Add(model, entries_[begin++].hit);
  while (begin < end && end % kHitsPerBlock != 0) totals.Add(model, entries_[--end].hit);
  const std::size_t blocks = sums_.size() / 2;
  begin = blocks + begin / kHitsPerBlock;
  end = blocks + end / kHitsPerBlock;
  for (; begin < end; begin /= 2, end /= 2) {
    if (begin % 2 != 0) totals.Add(sums_[begin++]);
    if (end % 2 != 0) totals.Add(sums_[--end]);
  }
}

InstanceHits::InstanceHits(const Model& model, const Process& process, RangeMatcher matcher,
                           bool by_time)
    : model_(model), process_(process), matcher_(std::move(matcher)), by_time_(by_time) {
  if (!by_time) WalkTree();
}

// A parent is an earlier node, so two passes do the work of a walk.
void InstanceHits::WalkTree() {
  const std::vector<RangeIndex::Node>& nodes = process_.range_index.nodes();
  std::vector<std::uint32_t> sizes(nodes.size(), 1);
  for (std::size_t i = nodes.size(); i-- > 0;) {
    if (nodes[i].parent != kNone) sizes[nodes[i].parent] += sizes[i];
  }
  std::vector<std::uint32_t> next_child_place(nodes.size());
  std::uint32_t next_root_place = 0;
  std::vector<Subtree> all;
  for (std::size_t i = 0; i < nodes.size(); ++i) {
    std::uint32_t& next =
        nodes[i].parent == kNone ? next_root_place : next_child_place[nodes[i].parent];
    const std::uint32_t place = std::exchange(next, next + sizes[i]);
    place_of_node_.push_back(place);
    next_child_place[i] = place + 1;
    const std::uint32_t instance = matcher_.InstanceOf(nodes[i].range);
    if (instance != kNone) all.push_back({instance, place, place + sizes[i] - 1});
  }
  std::sort(all.begin(), all.end(), [](const Subtree& a, const Subtree& b) {
    return std::tie(a.instance, a.first) < std::tie(b.instance, b.first);
  });
  // A token may bring a range in below itself, and its hits must not count twice.
  for (const Subtree& subtree : all) {
    const bool within_last = !subtrees_.empty() && subtrees_.back().instance == subtree.instance &&
                             subtree.first <= subtrees_.back().last;
    if (!within_last) subtrees_.push_back(subtree);
  }
}

std::size_t InstanceHits::Add(Hit hit, absl::Span<const Origin> origins) {
  using Reach = RangeMatcher::Reach;
  const Origin& origin = origins.front();
  if (origins.size() > 1 || origin.from != origin.to) return List(hit, origins);
  if (by_time_) {
    if (matcher_.During(origin) == Match::kNo) return 0;
    meanwhile_.Add(origin.from, hit);
    return sizeof(Shelf::Entry);
  }
  const Reach reach = matcher_.ReachOf(origin);
  if (matcher_.Inside(origin.node)) {
    if (reach != Reach::kNothing) return List(hit, origins);
    in_tree_.Add(place_of_node_[origin.node], hit);
    return sizeof(Shelf::Entry);
  }
  if (reach == Reach::kNothing) return 0;
  if (origin.basis != Origin::Basis::kTime) hit.doubt = Doubt::kOrigin;
  (reach == Reach::kRoaming ? in_roaming_ : meanwhile_).Add(origin.from, hit);
  return sizeof(Shelf::Entry);
}

std::size_t InstanceHits::List(const Hit& hit, absl::Span<const Origin> origins) {
  std::map<std::size_t, std::size_t> votes;  // by instance, how many origins are sure of it
  const auto vote = [&](std::size_t instance, Match match) {
    votes[instance] += match == Match::kYes ? 1 : 0;
  };
  for (const Origin& origin : origins) {
    if (by_time_) {
      matcher_.ForEachOpenInstance(origin, vote);
    } else {
      matcher_.ForEachInstance(origin, vote);
    }
  }
  for (const auto& [instance, sure] : votes) {
    Hit own = hit;
    if (sure < origins.size()) own.doubt = Doubt::kOrigin;
    listed_.Add(static_cast<std::int64_t>(instance), own);
  }
  return votes.size() * sizeof(Shelf::Entry);
}

void InstanceHits::Finish() {
  for (Shelf* shelf : {&in_tree_, &meanwhile_, &in_roaming_, &listed_}) shelf->Finish(model_);
}

void InstanceHits::ForEachPart(
    std::size_t instance,
    absl::FunctionRef<void(const Shelf&, absl::Span<const Shelf::Entry>)> fn) const {
  const auto part = [&](const Shelf& shelf, std::int64_t first, std::int64_t last) {
    if (!shelf.all().empty()) fn(shelf, shelf.Between(first, last));
  };
  auto subtree = std::partition_point(subtrees_.begin(), subtrees_.end(),
                                      [&](const Subtree& one) { return one.instance < instance; });
  for (; subtree != subtrees_.end() && subtree->instance == instance; ++subtree)
    part(in_tree_, subtree->first, subtree->last);
  const RangeEvent& range = process_.ranges[matcher_.instances()[instance]];
  part(meanwhile_, range.start, range.end);
  if (matcher_.Roams(range)) part(in_roaming_, range.start, range.end);
  part(listed_, static_cast<std::int64_t>(instance), static_cast<std::int64_t>(instance));
}

HitTotals InstanceHits::TotalsOf(std::size_t instance) const {
  HitTotals totals;
  ForEachPart(instance, [&](const Shelf& shelf, absl::Span<const Shelf::Entry> part) {
    shelf.AddUp(model_, part, totals);
  });
  return totals;
}

std::vector<Hit> InstanceHits::HitsOf(std::size_t instance) const {
  std::vector<Hit> hits;
  ForEachPart(instance, [&](const Shelf&, absl::Span<const Shelf::Entry> part) {
    if (hits.empty()) hits.reserve(part.size());
    for (const Shelf::Entry& entry : part) hits.push_back(entry.hit);
  });
  // Ties stay in the order of the records.
  const auto before = [](const Hit& a, const Hit& b) {
    return a.event->start != b.event->start ? a.event->start < b.event->start : a.event < b.event;
  };
  if (!std::is_sorted(hits.begin(), hits.end(), before))
    std::sort(hits.begin(), hits.end(), before);
  return hits;
}

bool InstanceHits::AnyHit(absl::FunctionRef<bool(const Hit&)> predicate) const {
  for (const Shelf* shelf : {&in_tree_, &meanwhile_, &in_roaming_, &listed_}) {
    for (const Shelf::Entry& entry : shelf->all()) {
      if (predicate(entry.hit)) return true;
    }
  }
  return false;
}

}  // namespace gpuprof::impl
