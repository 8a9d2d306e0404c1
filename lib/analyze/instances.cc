#include "lib/analyze/instances.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assemble.h"
#include "lib/analyze/assessment.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// Ranges that merely overlap on one thread are stacked too, but neither is part of the other. One
// that a token ties to another thread's is part of that, however long it lasts.
bool IsPartOf(const Model& model, const RangeEvent& inner, const RangeEvent& outer) {
  return inner.end <= outer.end || model.ShapeOf(inner).thread != model.ShapeOf(outer).thread;
}

}  // namespace

Status ValidateInstances(const internal::Criteria& criteria) {
  for (const internal::Instances& choice : criteria.instances) {
    if (!choice.range) {
      return {StatusCode::kInvalidArgument,
              "Instances are skipped or counted, but no range was named before.",
              "Name the range first, as in In(\"step\").Skip(1)."};
    }
    if (choice.skip < 0) {
      return {StatusCode::kInvalidArgument, absl::StrCat("Skip cannot be ", choice.skip, "."),
              "Give 0 or more."};
    }
    if (choice.count && *choice.count < 1) {
      return {StatusCode::kInvalidArgument, absl::StrCat("Count cannot be ", *choice.count, "."),
              "Give 1 or more."};
    }
  }
  return {};
}

InstanceSpan InstanceSpanOf(const internal::Criteria& criteria, const std::string& glob) {
  InstanceSpan span;
  for (const internal::Instances& choice : criteria.instances) {
    if (choice.range != glob) continue;
    std::int64_t end = choice.skip;
    AddTo(end, choice.count.value_or(INT64_MAX));
    span = {std::max(span.first, choice.skip), std::min(span.end, end)};
  }
  return span;
}

InstancePlaces PlacesOfInstances(const Model& model, const Process& process,
                                 const std::vector<bool>& shapes) {
  const std::vector<RangeIndex::Node>& nodes = process.range_index.nodes();
  std::vector<std::uint32_t> innermost_match;  // by node: a range, or kNone
  innermost_match.reserve(nodes.size());
  const auto match_at = [&](std::uint32_t node) {
    return node == kNone ? kNone : innermost_match[node];
  };
  for (const RangeIndex::Node& node : nodes) {
    const bool matches = shapes[process.ranges[node.range].shape];
    innermost_match.push_back(matches ? node.range : match_at(node.parent));
  }

  InstancePlaces places{std::vector<std::uint32_t>(process.ranges.size(), kNone)};
  for (std::size_t i = 0; i < process.ranges.size(); ++i) {
    const RangeEvent& range = process.ranges[i];
    if (!shapes[range.shape]) continue;
    const std::uint32_t outer = match_at(nodes[process.range_index.NodeOf(i)].parent);
    if (outer != kNone && IsPartOf(model, range, process.ranges[outer])) {
      places.by_range[i] = places.by_range[outer];
    } else if (model.ShapeOf(range).type != kMark) {
      places.by_range[i] = places.count++;
    }
  }
  return places;
}

Result<std::string> InstanceShortfall(const Model& model, const std::string& glob,
                                      const std::vector<bool>& shapes, InstanceSpan span) {
  if (span.all()) return std::string();
  if (span.end <= span.first) {
    return Status(StatusCode::kInvalidArgument,
                  "Two choices of the instances of " + Quoted(glob) + " have none in common.",
                  "Both count from the first instance. Give only one.");
  }
  const std::int64_t last_wanted = span.end == INT64_MAX ? span.first : span.end - 1;
  std::uint32_t most = 0;
  std::string note;
  for (const Process& process : model.processes) {
    const std::uint32_t count = PlacesOfInstances(model, process, shapes).count;
    most = std::max(most, count);
    if (count == 0 || count > last_wanted || !note.empty()) continue;
    note = absl::StrCat("The range ", Quoted(glob), " has only ", Counted(count, "instance"),
                        model.processes.size() > 1 ? " in " + process.Label() : "",
                        ", which leaves ", std::max<std::int64_t>(0, count - span.first), ".");
  }
  if (most > span.first) return note;
  return Status(StatusCode::kInvalidArgument,
                absl::StrCat("Skipping ", span.first, " leaves nothing: the range ", Quoted(glob),
                             " has ", Counted(most, "instance"),
                             model.processes.size() > 1 ? " at most in a process." : "."),
                most == 0 ? "Name a range, and not a mark." : "Skip fewer, or record more.");
}

bool MayLackInstances(const Model& model) {
  // A trace that has no end lacks only its last ranges, which moves no other.
  const Assessment ranges =
      Assess(model, RangeSourcesOf(model),
             [](const WindowInfo& /*window*/, const Gap& gap) { return gap.cause == kNoEnd; });
  return ranges.known() && ranges.lower_bound;
}

}  // namespace gpuprof::impl
