#include "lib/analyze/range_matcher.h"

#include <algorithm>
#include <set>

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
  for (const RangeIndex::Node& node : process.range_index.nodes()) {
    inside_.push_back(chosen(node.range) || (node.parent != kNone && inside_[node.parent]));
  }
  for (const RangeEvent& range : process.ranges) {
    if (!chosen(process.ranges.IndexOf(range))) continue;
    instances_.push_back(static_cast<std::uint32_t>(process.ranges.IndexOf(range)));
    latest_end_.push_back(std::max(range.end, latest_end_.empty() ? 0 : latest_end_.back()));
    open_.Add(range.start, range.end);
    if (Roams(range)) roaming_.Add(range.start, range.end);
  }
}

Match RangeMatcher::In(const Origin& origin) const {
  if (origin.node != kNone && inside_[origin.node]) return Match::kYes;
  // The missing range may have had any name.
  if (origin.node != kNone && process_.range_index.nodes()[origin.node].lacks_parent)
    return Match::kMaybe;
  if (Settled(origin)) return roaming_.Touches(origin.from, origin.to) ? Match::kMaybe : Match::kNo;
  if (!open_.Touches(origin.from, origin.to)) return Match::kNo;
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
