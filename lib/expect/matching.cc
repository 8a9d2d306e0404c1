#include "lib/expect/matching.h"

#include <algorithm>
#include <tuple>
#include <utility>

#include "absl/strings/str_cat.h"
#include "lib/analyze/failed_calls.h"
#include "lib/analyze/provenance.h"
#include "lib/analyze/read_limit.h"
#include "lib/expect/caveats.h"
#include "lib/expect/scanner.h"

namespace gpuprof::impl {
namespace {

Sources SourcesOf(const Model& model, const Query& query) {
  if (query.subject == Subject::kRanges) return RangeSourcesOf(model);
  if (query.subject != Subject::kMigrations || !query.direction)
    return SpecOf(query.subject).sources;
  if (query.direction == Direction::kHostToDevice) return Bit(Source::kUmHostToDevice);
  if (query.direction == Direction::kDeviceToHost) return Bit(Source::kUmDeviceToHost);
  return Bit(Source::kUmDeviceToDevice);
}

void NoteMutedCalls(const Model& model, const Query& query, Assessment& coverage) {
  for (const std::string& call : MutedCalls(model)) {
    if (query.failed && ErrorIsAnAnswer(call)) continue;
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

// torch.profiler keeps no call's result, and of the driver's calls little but the launches.
void NoteCallsOfTorchProfiler(const Model& model, const Query& query, Assessment& coverage) {
  const std::string name = query.name.value_or("*");
  const bool kept = StartsWith(name, "cuda") || StartsWith(name, "cuLaunchKernel");
  const auto imported = [](const Process& process) {
    return process.info.producer == kTorchProfiler;
  };
  if (kept && !query.failed) return;
  if (std::none_of(model.processes.begin(), model.processes.end(), imported)) return;
  coverage.lower_bound = true;
  coverage.state = std::max(coverage.state, CoverageState::kPartial);
  coverage.notes.emplace_back(query.failed ? "torch.profiler does not record what a call returned."
                                           : "torch.profiler records few of the driver's calls.");
}

// In("epoch").Each("step") is about the steps that begin inside an epoch, and any other that has
// work in one. Where none begins inside, as in Each("epoch").In("step"), it is about them all.
// `inside` is for the sets from `first_set` on.
void DropOutsiders(const std::vector<Match>& inside, std::size_t first_set,
                   std::vector<HitSet>& sets) {
  if (std::count(inside.begin(), inside.end(), Match::kYes) == 0) return;
  std::size_t kept = first_set;
  for (std::size_t i = 0; i < inside.size(); ++i) {
    HitSet& set = sets[first_set + i];
    if (inside[i] != Match::kYes) {
      const HitTotals totals = set.source->TotalsOf(set.place_in_source);
      if (inside[i] == Match::kNo && totals.all.hits == 0 && set.unseen.empty()) continue;
      if (totals.sure.hits == 0)
        set.unseen = "This instance may or may not lie in the other range.";
    }
    std::swap(sets[kept++], set);
  }
  sets.resize(kept);
}

// Adds a set for each of the matcher's instances.
void ScanInstances(const Selection& selection, const Process& process, const Query& query,
                   const std::vector<bool>& shapes, RangeMatcher matcher, Allowance& allowance,
                   Matching& matching) {
  const auto hits = std::make_shared<InstanceHits>(selection.model(), process, std::move(matcher),
                                                   query.each_by_time);
  matching.sources.push_back(hits);
  std::vector<HitSet>& sets = matching.sets;
  const Kind kind = SpecOf(query.subject).kind;
  Selection::Tester tester(selection, process);
  std::vector<Match> inside;
  const std::size_t first_set = sets.size();
  for (const std::uint32_t index : hits->matcher().instances()) {
    inside.push_back(tester.Test(Kind::kRange, process.ranges[index]));
    sets.push_back({&process, &process.ranges[index], {}, "", hits.get(), sets.size() - first_set});
  }
  // As in During, with no calls at all the time that it ran stands in for its launch.
  const bool by_own_time = query.each_by_time && process.calls.empty() &&
                           StateOf(process, Bit(Source::kApiCalls)) > CoverageState::kPartial;
  Attributor attributor(selection.model(), process);
  bool unplaced = false;
  ScanRecords(selection, process, query, shapes, [&](const Hit& hit) {
    if (kind == Kind::kUm && process.memory.HasMoreKernels(process.um.IndexOf(*hit.memory_event))) {
      unplaced = true;
      return;
    }
    auto origins = attributor.AllOf(kind, *hit.event);
    const std::int64_t start = hit.event->start;
    if (by_own_time && start != 0) origins = {{Origin::Basis::kTime, kNone, start, start}};
    allowance.Charge(hits->Add(hit, origins));
  });
  hits->Finish();
  for (std::size_t i = first_set; unplaced && i < sets.size(); ++i)
    sets[i].unseen = "An event fell in too many kernels at once to tell its range.";
  DropOutsiders(inside, first_set, sets);
}

// The coverage of all that the query rests on. It is not known() if any part has no data at all.
Assessment CoverageFor(const Selection& selection, const Query& query, Sources needs) {
  const Model& model = selection.model();
  const Sources own = SourcesOf(model, query);
  Sources measured = SpecOf(query.quantity).sources;
  if (MeasuresWorkOfRanges(query)) {
    measured |= kGpuWork;
    needs |= Bit(Source::kAttribution);
  }
  for (const Sources group :
       {own, measured, needs & kRangeSources, needs & Bit(Source::kAttribution),
        needs & Bit(Source::kAllocations)}) {
    if (group == 0) continue;
    if (Assessment part = Assess(model, group); !part.known()) return part;
  }
  Assessment coverage = selection.Coverage(own | measured | needs);
  if (query.subject == Subject::kApiCalls) {
    NoteMutedCalls(model, query, coverage);
    NoteCallsOfTorchProfiler(model, query, coverage);
  }
  return coverage;
}

// Those of the records, but for Each.
internal::Criteria CriteriaOfRecords(const Query& query) {
  internal::Criteria criteria = query.criteria;
  if (query.subject == Subject::kKernels && query.name != "*") criteria.kernel = query.name;
  // Ranges("step").Skip(1) keeps the steps that lie in a step after the first.
  const auto of_own_name = [&](const internal::Instances& choice) {
    return choice.range == query.name;
  };
  if (query.subject == Subject::kRanges &&
      std::any_of(criteria.instances.begin(), criteria.instances.end(), of_own_name))
    criteria.in.push_back(query.name.value_or("*"));
  return criteria;
}

}  // namespace

const HitSet& HitSet::Filled(HitSet& room) const {
  if (source == nullptr) return *this;
  room = {process, instance, source->HitsOf(place_in_source), unseen};
  return room;
}

HitTotals HitSet::Totals(const Model& model) const {
  if (source != nullptr) return source->TotalsOf(place_in_source);
  HitTotals totals;
  for (const Hit& hit : hits) totals.Add(model, hit);
  return totals;
}

bool Matching::AnyHit(absl::FunctionRef<bool(const Hit&)> predicate) const {
  const auto in_set = [&](const HitSet& set) {
    return std::any_of(set.hits.begin(), set.hits.end(), predicate);
  };
  return std::any_of(sets.begin(), sets.end(), in_set) ||
         std::any_of(sources.begin(), sources.end(),
                     [&](const auto& source) { return source->AnyHit(predicate); });
}

void Matching::ForEachHit(absl::FunctionRef<void(const Hit&)> fn) const {
  std::ignore = AnyHit([&](const Hit& hit) {
    fn(hit);
    return false;
  });
}

Query WithoutEach(Query query) {
  if (!query.each) return query;
  (query.each_by_time ? query.criteria.during : query.criteria.in).push_back(*query.each);
  query.each.reset();
  return query;
}

Result<Matching> FindMatches(const std::shared_ptr<const Model>& model, const Query& query) {
  const Result<Selection> selection = Selection::Make(model, CriteriaOfRecords(query));
  if (!selection.ok()) return selection.status();
  // All that is in any instance of Each's range.
  const Query together = WithoutEach(query);
  const Result<Selection> whole =
      query.each ? Selection::Make(model, CriteriaOfRecords(together)) : selection;
  if (!whole.ok()) return whole.status();

  const Kind kind = SpecOf(query.subject).kind;
  Sources needs = whole->needs();
  // Unified Memory events find their ranges through kernels.
  if (kind == Kind::kUm && (needs & kRangeSources) != 0) needs |= Bit(Source::kKernels);
  if (kind == Kind::kRange) needs &= ~Bit(Source::kAttribution);
  Matching matching{{}, CoverageFor(*selection, query, needs)};
  if (!matching.coverage.known()) return matching;
  matching.instances_missing = query.each && Assess(*model, needs & kRangeSources).lower_bound;

  const std::vector<bool> shapes = ShapesOfSubject(*model, query);
  if (!query.each) matching.sets.emplace_back();
  Allowance allowance("This check", "Narrow it to a range or a name");
  for (const Process& process : model->processes) {
    if (query.each) {
      RangeMatcher instances =
          query.each_by_time ? whole->DuringMatcher(process, together.criteria.during.size() - 1)
                             : whole->InMatcher(process, together.criteria.in.size() - 1);
      ScanInstances(*selection, process, query, shapes, std::move(instances), allowance, matching);
    } else {
      ScanRecords(*selection, process, query, shapes, [&](const Hit& hit) {
        allowance.Charge(sizeof hit);
        matching.sets[0].hits.push_back(hit);
      });
    }
  }
  // Calls are held in order of their ids.
  if (kind == Kind::kCall) {
    for (HitSet& set : matching.sets) {
      std::stable_sort(set.hits.begin(), set.hits.end(), [](const Hit& a, const Hit& b) {
        return std::tie(a.process, a.event->start) < std::tie(b.process, b.event->start);
      });
    }
  }
  AddCaveats(*whole, query, matching);
  return matching;
}

}  // namespace gpuprof::impl
