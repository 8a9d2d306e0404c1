#include "lib/expect/scanner.h"

#include <cstddef>
#include <string>

#include "lib/analyze/batches.h"
#include "lib/analyze/failed_calls.h"
#include "lib/analyze/provenance.h"
#include "lib/analyze/shape_names.h"
#include "lib/analyze/waits.h"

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
      return CallMatches(glob, name) &&
             (!query.failed || IsFailure(PlainCallName(name), shape.result));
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
    may_lack_frees_ = query.unfreed && Assess(model_, Bit(Source::kAllocations)).lower_bound;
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
    if (query_.failed) return !IsInnerCall(process_, event);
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
      const Lifetime& lifetime = process_.memory.regions()[hit.region()];
      const Lifetime::Role role = lifetime.role;
      if (query_.unfreed && !IsUnfreed(lifetime)) return false;
      if (query_.unfreed && (may_lack_frees_ || lifetime.EndIsInDoubt())) hit.doubt = Doubt::kFreed;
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
  bool may_lack_frees_ = false;
  std::vector<Match> waits_;  // by call
};

}  // namespace

std::vector<bool> ShapesOfSubject(const Model& model, const Query& query) {
  std::vector<bool> shapes(model.shapes.size());
  for (std::size_t i = 0; i < shapes.size(); ++i) shapes[i] = ShapeMatches(model, query, i);
  return shapes;
}

void ScanRecords(const Selection& selection, const Process& process, const Query& query,
                 const std::vector<bool>& shapes, absl::FunctionRef<void(const Hit&)> fn) {
  Scanner(selection, process, query, shapes).ForEach(fn);
}

}  // namespace gpuprof::impl
