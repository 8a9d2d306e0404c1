#include "lib/analyze/range_matcher.h"

#include <algorithm>
#include <set>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/base/text.h"

namespace gpuprof::impl {

RangeMatcher::RangeMatcher(const Model& model, const Process& process,
                           const std::vector<bool>& shapes, InstanceSpan span)
    : model_(model), process_(process) {
  const std::vector<std::uint32_t> places =
      span.all() ? std::vector<std::uint32_t>()
                 : PlacesOfInstances(model, process, shapes).by_range;
  const auto chosen = [&](std::size_t range) {
    if (span.all()) return shapes[process.ranges[range].shape];
    return places[range] != kNone && span.Holds(places[range]);
  };
  std::vector<SpanFinder::Span> open, roaming;
  positions_.assign(process.ranges.size(), kNone);
  for (std::uint32_t index = 0; index < process.ranges.size(); ++index) {
    if (!chosen(index)) continue;
    const RangeEvent& range = process.ranges[index];
    positions_[index] = static_cast<std::uint32_t>(instances_.size());
    instances_.push_back(index);
    open.push_back({range.start, range.end, positions_[index]});
    open_.Add(range.start, range.end);
    if (!Roams(range)) continue;
    roaming.push_back(open.back());
    roaming_.Add(range.start, range.end);
  }
  open_instances_ = SpanFinder(std::move(open));
  roaming_instances_ = SpanFinder(std::move(roaming));
  const std::vector<RangeIndex::Node>& nodes = process.range_index.nodes();
  innermost_.reserve(nodes.size());
  for (std::uint32_t node = 0; node < nodes.size(); ++node) {
    const bool of_instance = positions_[nodes[node].range] != kNone;
    innermost_.push_back(of_instance ? node : InnermostAt(nodes[node].parent));
  }
}

RangeMatcher::Reach RangeMatcher::ReachOf(const Origin& origin) const {
  if (Settled(origin))
    return roaming_.Touches(origin.from, origin.to) ? Reach::kRoaming : Reach::kNothing;
  return open_.Touches(origin.from, origin.to) ? Reach::kAll : Reach::kNothing;
}

void RangeMatcher::ForEachInstance(const Origin& origin, InstanceVisitor fn) const {
  const std::vector<RangeIndex::Node>& nodes = process_.range_index.nodes();
  for (std::uint32_t node = InnermostAt(origin.node); node != kNone;
       node = InnermostAt(nodes[node].parent))
    fn(positions_[nodes[node].range], Match::kYes);
  const Match match = origin.basis == Origin::Basis::kTime ? Match::kYes : Match::kMaybe;
  (Settled(origin) ? roaming_instances_ : open_instances_)
      .ForEachTouching(origin.from, origin.to,
                       [&](std::uint32_t position) { fn(position, match); });
}

void RangeMatcher::ForEachOpenInstance(const Origin& origin, InstanceVisitor fn) const {
  open_instances_.ForEachTouching(origin.from, origin.to, [&](std::uint32_t position) {
    const RangeEvent& range = process_.ranges[instances_[position]];
    fn(position,
       range.start <= origin.from && origin.to <= range.end ? Match::kYes : Match::kMaybe);
  });
}

Match RangeMatcher::In(const Origin& origin) const {
  if (Inside(origin.node)) return Match::kYes;
  // The missing range may have had any name.
  if (origin.node != kNone && process_.range_index.nodes()[origin.node].lacks_parent)
    return Match::kMaybe;
  if (ReachOf(origin) == Reach::kNothing) return Match::kNo;
  return origin.basis == Origin::Basis::kTime ? Match::kYes : Match::kMaybe;
}

Match RangeMatcher::During(const Origin& origin) const {
  if (open_.Covers(origin.from, origin.to)) return Match::kYes;
  return open_.Touches(origin.from, origin.to) ? Match::kMaybe : Match::kNo;
}

Status NeverOccurred(const char* noun, const std::string& glob,
                     const std::vector<std::string>& seen) {
  return {
      StatusCode::kInvalidArgument,
      absl::StrCat("No ", noun, " matches ", Quoted(glob), ". ",
                   seen.empty() ? absl::StrCat("The trace has no ", noun, "s.")
                                : absl::StrCat("The ", noun, "s seen are ", ListNames(seen), ".")),
      Suggest(glob, seen)};
}

Result<std::vector<bool>> MatchRangeShapes(const Model& model, const std::string& glob) {
  std::vector<bool> tried(model.shapes.size());
  std::vector<bool> matches(model.shapes.size());
  std::set<std::string> others;
  bool any = false;
  for (const Process& process : model.processes) {
    for (const RangeEvent& range : process.ranges) {
      if (tried[range.shape]) continue;
      tried[range.shape] = true;
      matches[range.shape] =
          RangeMatches(glob, model.names[model.ShapeOf(range).domain], model.NameOf(range));
      any = any || matches[range.shape];
      if (!any) others.insert(model.RangeName(range));
    }
  }
  if (any) return matches;
  return NeverOccurred("range", glob, {others.begin(), others.end()});
}

}  // namespace gpuprof::impl
