#include "lib/expect/matching.h"

#include <map>
#include <set>

#include "absl/strings/str_cat.h"
#include "lib/analyze/shape_names.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

bool ShapeMatches(const Model& model, const Query& query, std::size_t index) {
  const Shape& shape = model.shapes[index];
  const std::string& name = model.names[shape.name];
  const std::string glob = query.name.value_or("*");
  const auto directed = [&](Kind kind) {
    return !query.direction || *query.direction == DirectionOf(kind, shape);
  };
  switch (query.subject) {
    case Subject::kCopies:
      return directed(Kind::kCopy) || !shape.size();
    case Subject::kApiCalls:
      return CallMatches(glob, name);
    case Subject::kSyncs:
      return (model.call_traits[index] & kBlocks) != 0;
    case Subject::kAllocations:
      return shape.type == kAllocate &&
             MemoryKindOf(shape.target_memory) < MemoryKind::kDeviceStatic;
    case Subject::kMigrations:
      return IsMigration(shape.type) && directed(Kind::kUm);
    case Subject::kCpuPageFaults:
      return shape.type == kUmCpuFault;
    case Subject::kGpuPageFaults:
      return shape.type == kUmGpuFault;
    case Subject::kRanges:
      return RangeMatches(glob, model.names[shape.domain], name);
    default:
      return true;
  }
}

Sources SourcesOf(const Model& model, const Query& query) {
  if (query.subject == Subject::kRanges) return RangeSourcesOf(model);
  if (query.subject != Subject::kMigrations || !query.direction)
    return SpecOf(query.subject).sources;
  return Bit(UmSource(*query.direction == Direction::kHostToDevice   ? kUmToDevice
                      : *query.direction == Direction::kDeviceToHost ? kUmToHost
                                                                     : kUmBetweenDevices));
}

void NoteMutedCalls(const Model& model, const Query& query, Assessment& coverage) {
  for (const std::string& call : MutedCalls(model)) {
    if (!CallMatches(query.name.value_or("*"), call) &&
        PlainCallName(query.name.value_or("")) != call)
      continue;
    coverage.lower_bound = true;
    coverage.state = std::max(coverage.state, CoverageState::kPartial);
    coverage.notes.push_back(
        absl::StrCat("Muted calls match, such as ", call,
                     ". Record them with GPUPROF_API=all, or use a narrower name."));
    return;
  }
}

// Calls fn(hit) for one process's records that are, or may be, selected.
template <class E, class F>
void ScanAs(const Selection& selection, const Process& process, Kind kind,
            const std::vector<bool>& shapes, F fn) {
  Selection::Tester tester(selection, process);
  for (const E& event : process.Of<E>(kind)) {
    const Match match = shapes[event.shape] ? tester.Test(kind, event) : Match::kNo;
    if (match == Match::kNo) continue;
    std::int64_t bytes = selection.model().BytesOf(event);
    if constexpr (std::is_same_v<E, MemoryEvent>) {
      bytes = kind == Kind::kUm ? 0 : event.amount();
      for (const MemoryMap::Share& share : kind == Kind::kUm
                                               ? process.memory.SharesOf(process.um.IndexOf(event))
                                               : absl::Span<const MemoryMap::Share>()) {
        if (tester.Takes(share.region)) bytes += share.bytes;
      }
    }
    fn(Hit{&process, &event, bytes, match == Match::kYes});
  }
}

template <class F>
void Scan(const Selection& selection, const Process& process, Kind kind,
          const std::vector<bool>& shapes, F fn) {
  if (kind == Kind::kRange) return ScanAs<RangeEvent>(selection, process, kind, shapes, fn);
  if (kind >= Kind::kAllocation) return ScanAs<MemoryEvent>(selection, process, kind, shapes, fn);
  ScanAs<Event>(selection, process, kind, shapes, fn);
}

void ScanInstances(const Selection& selection, const Process& process, const Query& query,
                   const std::vector<bool>& shapes, const std::vector<bool>& range_shapes,
                   std::vector<HitSet>& sets) {
  const Kind kind = SpecOf(query.subject).kind;
  const RangeMatcher matcher(selection.model(), process, range_shapes);
  // In("epoch").Each("step") is about the steps inside an epoch. Where no instance is inside, as in
  // Each("epoch").In("step"), it is about them all.
  Selection::Tester tester(selection, process);
  const auto inside = [&](std::uint32_t index) {
    return tester.Test(Kind::kRange, process.ranges[index]) == Match::kYes;
  };
  const bool nested = std::any_of(matcher.instances().begin(), matcher.instances().end(), inside);
  std::vector<std::size_t> set_of;
  for (const std::uint32_t index : matcher.instances()) {
    const bool wanted = !nested || inside(index);
    set_of.push_back(wanted ? sets.size() : SIZE_MAX);
    if (wanted) sets.push_back({&process, &process.ranges[index], {}});
  }
  Attributor attributor(selection.model(), process);
  Scan(selection, process, kind, shapes, [&](const Hit& hit) {
    const auto origins = attributor.AllOf(kind, *hit.event);
    std::map<std::size_t, std::size_t> votes;  // by instance, how many origins are sure of it
    for (const Origin& origin : origins) {
      matcher.ForEachInstance(origin, [&](std::size_t instance, Match match) {
        votes[instance] += match == Match::kYes ? 1 : 0;
      });
    }
    for (const auto& [instance, sure] : votes) {
      if (set_of[instance] == SIZE_MAX) continue;
      sets[set_of[instance]].hits.push_back(
          {hit.process, hit.event, hit.bytes, hit.sure && sure == origins.size()});
    }
  });
}

}  // namespace

std::string UnmatchedNameNote(const Model& model, const Query& query) {
  if (query.name.value_or("*") == "*") return "";
  const Kind kind = SpecOf(query.subject).kind;
  std::vector<bool> tried(model.shapes.size());
  std::set<std::string> seen;
  const auto matches = [&](const Event& event) {
    if (tried[event.shape]) return false;
    tried[event.shape] = true;
    seen.insert(kind == Kind::kKernel  ? model.KernelOf(event).base
                : kind == Kind::kRange ? model.RangeName(event)
                                       : std::string(PlainCallName(model.NameOf(event))));
    return kind == Kind::kKernel ? model.KernelOf(event).Matches(*query.name)
                                 : ShapeMatches(model, query, event.shape);
  };
  const auto any = [&](const auto& events) {
    return std::any_of(events.begin(), events.end(), matches);
  };
  for (const Process& process : model.processes) {
    if (kind == Kind::kRange ? any(process.ranges) : any(process.Of(kind))) return "";
  }
  const std::string nearest = Suggest(*query.name, {seen.begin(), seen.end()});
  return absl::StrCat("Nothing in the trace matches ", Quoted(*query.name), ".",
                      nearest.empty() ? "" : " ", nearest);
}

Result<Matching> FindMatches(const std::shared_ptr<const Model>& model, const Query& query) {
  if (Status valid = Validate(query); !valid.ok()) return valid;
  internal::Criteria criteria = query.criteria;
  if (query.subject == Subject::kKernels && query.name != "*") criteria.kernel = query.name;
  const Result<Selection> selection = Selection::Make(model, criteria);
  if (!selection.ok()) return selection.status();
  Sources needs = selection->needs();
  if (query.each) {
    const Result<Selection> each =
        Selection::Make(model, {{}, {}, {*query.each}, {}, {}, {}, {}, {}});
    if (!each.ok()) return each.status();
    needs |= each->needs();
  }
  // Unified Memory events find their ranges through kernels.
  const SubjectSpec& subject = SpecOf(query.subject);
  if (subject.kind == Kind::kUm && (needs & kRangeSources) != 0) needs |= Bit(Source::kKernels);
  if (subject.kind == Kind::kRange) needs &= ~Bit(Source::kAttribution);

  Matching matching;
  const Sources own = SourcesOf(*model, query);
  matching.coverage = Assess(*model, own | needs);
  for (const Sources group : {own, needs & kRangeSources, needs & Bit(Source::kAttribution),
                              needs & Bit(Source::kAllocations)}) {
    if (const Assessment part = Assess(*model, group); group != 0 && !part.known())
      return Matching{{}, part};
  }
  matching.instances_missing = query.each && Assess(*model, needs & kRangeSources).lower_bound;
  if (query.subject == Subject::kApiCalls) NoteMutedCalls(*model, query, matching.coverage);

  std::vector<bool> shapes(model->shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) shapes[i] = ShapeMatches(*model, query, i);
  const std::vector<bool> range_shapes =
      query.each ? *MatchRangeShapes(*model, *query.each) : std::vector<bool>();
  if (!query.each) matching.sets.emplace_back();
  for (const Process& process : model->processes) {
    if (query.each) {
      ScanInstances(*selection, process, query, shapes, range_shapes, matching.sets);
    } else {
      Scan(*selection, process, subject.kind, shapes,
           [&](const Hit& hit) { matching.sets[0].hits.push_back(hit); });
    }
  }
  for (HitSet& set : matching.sets) {
    for (Hit& hit : set.hits)
      hit.sure &= subject.kind != Kind::kCopy || !query.direction ||
                  model->ShapeOf(*hit.event).size().has_value();
  }
  if (subject.kind != Kind::kCall) return matching;
  for (HitSet& set : matching.sets) {
    std::stable_sort(set.hits.begin(), set.hits.end(), [](const Hit& a, const Hit& b) {
      return std::tie(a.process, a.event->start) < std::tie(b.process, b.event->start);
    });
  }
  return matching;
}

}  // namespace gpuprof::impl
