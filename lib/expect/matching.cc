#include "lib/expect/matching.h"

#include <algorithm>
#include <functional>
#include <iterator>
#include <map>
#include <tuple>
#include <type_traits>

#include "absl/strings/str_cat.h"
#include "lib/analyze/batches.h"
#include "lib/analyze/provenance.h"
#include "lib/analyze/shape_names.h"
#include "lib/analyze/waits.h"
#include "lib/expect/caveats.h"

namespace gpuprof::impl {
namespace {

// An update of its graph costs a copy only its size.
bool HasDirection(const Shape& copy) { return copy.size() || (copy.flags & kGraphWasUpdated) != 0; }

bool ShapeMatches(const Model& model, const Query& query, std::size_t index) {
  const Shape& shape = model.shapes[index];
  const std::string& name = model.names[shape.name];
  const std::string glob = query.name.value_or("*");
  const auto directed = [&](Kind kind) {
    return !query.direction || *query.direction == DirectionOf(kind, shape);
  };
  switch (query.subject) {
    case Subject::kCopies:
      return directed(Kind::kCopy) || !HasDirection(shape);
    case Subject::kApiCalls:
      return CallMatches(glob, name);
    case Subject::kAllocations:
      return shape.type == kAllocate;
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
  if (query.direction == Direction::kHostToDevice) return Bit(Source::kUmHostToDevice);
  if (query.direction == Direction::kDeviceToHost) return Bit(Source::kUmDeviceToHost);
  return Bit(Source::kUmDeviceToDevice);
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

// Finds one process's records that are, or may be, selected.
class Scanner {
 public:
  // `shapes` says which shapes are the subject's.
  Scanner(const Selection& selection, const Process& process, const Query& query,
          const std::vector<bool>& shapes)
      : selection_(selection),
        model_(selection.model()),
        process_(process),
        query_(query),
        kind_(SpecOf(query.subject).kind),
        shapes_(shapes),
        tester_(selection, process) {
    if (query.subject == Subject::kSyncs) waits_ = FindWaits(model_, process);
    const bool by_range =
        query.each || !query.criteria.in.empty() || !query.criteria.during.empty();
    lacks_kernels_ = by_range && !HasEveryRecord(process, Bit(Source::kKernels));
  }

  // Calls fn(hit) for each.
  template <class F>
  void ForEach(F fn) {
    if (kind_ == Kind::kRange) return ForEachIn(process_.ranges, fn);
    if (kind_ == Kind::kAllocation) return ForEachIn(process_.allocations, fn);
    if (kind_ == Kind::kUm) return ForEachIn(process_.um, fn);
    ForEachIn(process_.Of(kind_), fn);
  }

 private:
  template <class E, class F>
  void ForEachIn(const Array<E>& events, F fn) {
    for (const E& event : events) {
      if (!shapes_[event.shape]) continue;
      Hit hit{&process_, &event, nullptr, 1, 0, Doubt::kSure, false};
      if (!Describe(event, hit)) continue;
      const Match match = tester_.Test(kind_, event);
      if (match == Match::kNo) continue;
      if (match == Match::kMaybe) {
        const bool by_stream =
            IsGpuWork(kind_) && selection_.OnStream(process_, event) == Match::kMaybe;
        hit.doubt = by_stream ? Doubt::kStream : Doubt::kOrigin;
      }
      fn(hit);
    }
  }

  // Each fills in the hit, and returns whether the record is, or may be, of the subject.
  bool Describe(const Event& event, Hit& hit) const {
    if (query_.subject == Subject::kSyncs) {
      const Match waits = waits_[process_.calls.IndexOf(event)];
      if (waits == Match::kMaybe) hit.doubt = Doubt::kWait;
      return waits != Match::kNo;
    }
    hit.bytes = model_.BytesOf(event);
    if (kind_ != Kind::kCopy) return true;
    const Shape& shape = model_.ShapeOf(event);
    hit.count = CopiesIn(shape);
    if (query_.direction && !HasDirection(shape)) hit.doubt = Doubt::kDirection;
    return true;
  }

  static bool Describe(const RangeEvent& range, Hit& hit) {
    hit.cut = range.cut;
    return true;
  }

  bool Describe(const MemoryEvent& event, Hit& hit) const {
    hit.memory_event = &event;
    if (kind_ == Kind::kAllocation) {
      const Lifetime::Role role = process_.memory.regions()[hit.region()].role;
      hit.bytes = event.amount();
      if (role == Lifetime::Role::kLevel) hit.count = 0;
      if (role == Lifetime::Role::kGraphPiece || role == Lifetime::Role::kView)
        hit.doubt = Doubt::kMemory;
      return role != Lifetime::Role::kVariable;
    }
    if (query_.subject == Subject::kGpuPageFaults) hit.count = event.amount();
    const std::size_t index = process_.um.IndexOf(event);
    // In no kernel, it went by time. But its own kernel may be one of those that are missing.
    if (lacks_kernels_ && CausedByKernel(model_.ShapeOf(event)) &&
        process_.memory.KernelsOf(index).empty())
      hit.doubt = Doubt::kOrigin;
    const bool undivided = process_.memory.HasMoreShares(index);
    for (const MemoryMap::Share& share : process_.memory.SharesOf(index)) {
      if (undivided || tester_.Takes(share.region)) hit.bytes += share.bytes;
    }
    return true;
  }

  const Selection& selection_;
  const Model& model_;
  const Process& process_;
  const Query& query_;
  Kind kind_;
  const std::vector<bool>& shapes_;
  Selection::Tester tester_;
  bool lacks_kernels_ = false;  // and the query needs them to find ranges
  std::vector<Match> waits_;    // by call
};

// In("epoch").Each("step") is about the steps that begin inside an epoch, and any other that has
// work in one. Where none begins inside, as in Each("epoch").In("step"), it is about them all.
// `inside` is for the sets from `first_set` on.
void DropOutsiders(const std::vector<Match>& inside, std::size_t first_set,
                   std::vector<HitSet>& sets) {
  if (std::count(inside.begin(), inside.end(), Match::kYes) == 0) return;
  std::vector<HitSet> wanted;
  for (std::size_t i = 0; i < inside.size(); ++i) {
    HitSet& set = sets[first_set + i];
    if (inside[i] == Match::kNo && set.hits.empty() && set.unseen.empty()) continue;
    const bool surely = inside[i] == Match::kYes ||
                        std::any_of(set.hits.begin(), set.hits.end(), std::mem_fn(&Hit::sure));
    if (!surely) set.unseen = "This instance may or may not lie in the other range.";
    wanted.push_back(std::move(set));
  }
  sets.resize(first_set);
  std::move(wanted.begin(), wanted.end(), std::back_inserter(sets));
}

// Adds a set for each instance of Each's range.
void ScanInstances(const Selection& selection, const Process& process, const Query& query,
                   const std::vector<bool>& shapes, const std::vector<bool>& range_shapes,
                   std::vector<HitSet>& sets) {
  const Kind kind = SpecOf(query.subject).kind;
  const RangeMatcher matcher(selection.model(), process, range_shapes,
                             InstanceSpanOf(query.criteria, *query.each));
  Selection::Tester tester(selection, process);
  std::vector<Match> inside;
  const std::size_t first_set = sets.size();
  for (const std::uint32_t index : matcher.instances()) {
    inside.push_back(tester.Test(Kind::kRange, process.ranges[index]));
    sets.push_back({&process, &process.ranges[index], {}});
  }
  Attributor attributor(selection.model(), process);
  bool unplaced = false;
  Scanner(selection, process, query, shapes).ForEach([&](const Hit& hit) {
    if (kind == Kind::kUm && process.memory.HasMoreKernels(process.um.IndexOf(*hit.memory_event))) {
      unplaced = true;
      return;
    }
    const auto origins = attributor.AllOf(kind, *hit.event);
    std::map<std::size_t, std::size_t> votes;  // by instance, how many origins are sure of it
    for (const Origin& origin : origins) {
      matcher.ForEachInstance(origin, [&](std::size_t instance, Match match) {
        votes[instance] += match == Match::kYes ? 1 : 0;
      });
    }
    for (const auto& [instance, sure] : votes) {
      Hit& added = sets[first_set + instance].hits.emplace_back(hit);
      if (sure < origins.size()) added.doubt = Doubt::kOrigin;
    }
  });
  for (std::size_t i = first_set; unplaced && i < sets.size(); ++i)
    sets[i].unseen = "An event fell in too many kernels at once to tell its range.";
  DropOutsiders(inside, first_set, sets);
}

// The coverage of all that the query rests on. It is not known() if any part has no data at all.
Assessment CoverageFor(const Selection& selection, const Query& query, Sources needs) {
  const Model& model = selection.model();
  const Sources own = SourcesOf(model, query);
  for (const Sources group : {own, needs & kRangeSources, needs & Bit(Source::kAttribution),
                              needs & Bit(Source::kAllocations)}) {
    if (group == 0) continue;
    if (Assessment part = Assess(model, group); !part.known()) return part;
  }
  Assessment coverage = selection.Coverage(own | needs);
  if (query.subject == Subject::kApiCalls) NoteMutedCalls(model, query, coverage);
  return coverage;
}

}  // namespace

Result<Matching> FindMatches(const std::shared_ptr<const Model>& model, const Query& query) {
  if (Status valid = Validate(query); !valid.ok()) return valid;
  internal::Criteria criteria = query.criteria;
  if (query.subject == Subject::kKernels && query.name != "*") criteria.kernel = query.name;
  const Result<Selection> selection = Selection::Make(model, criteria);
  if (!selection.ok()) return selection.status();
  // All that is in any instance of Each's range.
  if (query.each) criteria.in.push_back(*query.each);
  const Result<Selection> whole = query.each ? Selection::Make(model, criteria) : selection;
  if (!whole.ok()) return whole.status();

  const Kind kind = SpecOf(query.subject).kind;
  Sources needs = whole->needs();
  // Unified Memory events find their ranges through kernels.
  if (kind == Kind::kUm && (needs & kRangeSources) != 0) needs |= Bit(Source::kKernels);
  if (kind == Kind::kRange) needs &= ~Bit(Source::kAttribution);
  Matching matching{{}, CoverageFor(*selection, query, needs)};
  if (!matching.coverage.known()) return matching;
  matching.instances_missing = query.each && Assess(*model, needs & kRangeSources).lower_bound;

  std::vector<bool> shapes(model->shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) shapes[i] = ShapeMatches(*model, query, i);
  const std::vector<bool> range_shapes =
      query.each ? *MatchRangeShapes(*model, *query.each) : std::vector<bool>();
  if (!query.each) matching.sets.emplace_back();
  for (const Process& process : model->processes) {
    if (query.each) {
      ScanInstances(*selection, process, query, shapes, range_shapes, matching.sets);
    } else {
      Scanner(*selection, process, query, shapes).ForEach([&](const Hit& hit) {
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
