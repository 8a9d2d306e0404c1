#include "lib/expect/caveats.h"

#include <algorithm>
#include <cstdint>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/absence.h"
#include "lib/analyze/batches.h"
#include "lib/analyze/call_roles.h"
#include "lib/analyze/failed_calls.h"
#include "lib/analyze/peak.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

constexpr std::uint32_t kNotReadyResult = 600;  // the runtime's and the driver's alike

// A bound on nothing holds, which is right for a kernel that must not run and wrong for a typo.
void NoteUnmatchedName(const Model& model, const Query& query, Matching& matching) {
  if (query.name.value_or("*") == "*" || matching.AnyHit([](const Hit&) { return true; })) return;
  const auto seen = NamesIfUnmatched(model, SpecOf(query.subject).kind, *query.name);
  if (!seen) return;
  const std::string nearest = Suggest(*query.name, *seen);
  matching.remarks.push_back(absl::StrCat("Nothing in the trace matches ", Quoted(*query.name), ".",
                                          nearest.empty() ? "" : " ", nearest));
}

// A loop that asks until the GPU is done waits for it, but one question alone does not.
void NotePolling(const Selection& selection, Matching& matching) {
  const Model& model = selection.model();
  CallRoles roles(model);
  std::uint64_t polls = 0;
  for (const Process& process : model.processes) {
    Selection::Tester tester(selection, process);
    for (const Event& call : process.calls) {
      if (model.ShapeOf(call).result != kNotReadyResult || roles.Of(call) != CallRole::kPolls)
        continue;
      if (tester.Test(Kind::kCall, call) != Match::kNo) ++polls;
    }
  }
  if (polls == 0) return;
  matching.remarks.push_back(absl::StrCat(
      "Syncs() does not count polling, and the host polled: ", Counted(polls, "query"),
      " of a stream or an event found it not ready. To bound that, use ApiCalls(\"*Query\")."));
}

void NoteUncountedBatches(const Model& model, Matching& matching) {
  const Process* process = nullptr;
  std::optional<UncountedBatches> batches;
  const auto uncounted = [&](const Hit& hit) {
    if (std::exchange(process, hit.process) != hit.process) batches.emplace(model, *hit.process);
    return batches->Has(*hit.event);
  };
  if (!matching.AnyHit(uncounted)) return;
  HitSet room;
  for (HitSet& set : matching.sets) {
    const std::vector<Hit>& hits = set.Filled(room).hits;
    if (std::any_of(hits.begin(), hits.end(), uncounted)) set.unseen = kUncountedBatchNote;
  }
}

// Why allocations that the selection would hold may have no record; empty if all have one.
std::string HiddenAllocations(const Selection& selection, const Query& query,
                              const Matching& matching) {
  // Graphs take no more at once than the driver reserved for them, whichever launch it was for.
  const bool reserve_bounds_graphs =
      query.quantity == Quantity::kPeakMemory && selection.criteria().in.empty() &&
      !selection.criteria().thread && selection.criteria().during.empty() &&
      matching.AnyHit([](const Hit& hit) {
        return hit.process->memory.regions()[hit.region()].role == Lifetime::Role::kGraphPiece;
      });
  for (const Process& process : selection.model().processes) {
    Selection::Tester tester(selection, process);
    for (const HiddenAllocation& hidden : process.memory.hidden_allocations()) {
      if (hidden.cause == HiddenAllocation::Cause::kGraphNodes && reserve_bounds_graphs) continue;
      if (tester.Test(Kind::kCall, process.calls[hidden.call]) != Match::kNo)
        return ExplanationOf(hidden.cause);
    }
  }
  return "";
}

void NoteAllocations(const Selection& selection, const Query& query, Matching& matching) {
  matching.remarks.emplace_back(kAllocationsNote);
  // A label is on memory that has a record.
  if (query.criteria.memory) return;
  const std::string hidden = HiddenAllocations(selection, query, matching);
  for (HitSet& set : matching.sets) set.unseen = hidden;
}

// Such memory is no longer held, but a program that ends with cudaDeviceReset would hide its leaks.
void NoteReleasesByContext(const Selection& selection, Matching& matching) {
  std::uint64_t count = 0;
  for (const Process& process : selection.model().processes) {
    const auto region_of = [&](const MemoryEvent& event) {
      return process.memory.RegionOf(process.allocations.IndexOf(event));
    };
    std::vector<bool> freed_by_call(process.memory.regions().size());
    for (const MemoryEvent& event : process.allocations) {
      if (selection.model().ShapeOf(event).type == kRelease) freed_by_call[region_of(event)] = true;
    }
    Selection::Tester tester(selection, process);
    for (const MemoryEvent& event : process.allocations) {
      const Lifetime& lifetime = process.memory.regions()[region_of(event)];
      const bool went_unasked = lifetime.role == Lifetime::Role::kOrdinary &&
                                lifetime.freed_ns != 0 && !freed_by_call[region_of(event)];
      if (went_unasked && tester.Test(Kind::kAllocation, event) != Match::kNo) ++count;
    }
  }
  if (count == 0) return;
  matching.remarks.push_back(
      absl::StrCat("Unfreed() leaves out ", Counted(count, "allocation"),
                   " that no call freed, but whose context ended. To count those, stop recording "
                   "before cudaDeviceReset."));
}

void NoteErrorsOfQueries(const Selection& selection, const Query& query, Matching& matching) {
  const Model& model = selection.model();
  std::set<std::string> names;
  for (const Process& process : model.processes) {
    Selection::Tester tester(selection, process);
    for (const Event& call : process.calls) {
      const std::uint32_t result = model.ShapeOf(call).result;
      if (result == 0 || result == kNotReadyResult || IsInnerCall(process, call)) continue;
      const std::string_view name = PlainCallName(model.NameOf(call));
      const bool left_out = !IsFailure(name, result) && !Contains(name, "LastError");
      if (left_out && CallMatches(query.name.value_or("*"), model.NameOf(call)) &&
          tester.Test(Kind::kCall, call) != Match::kNo)
        names.emplace(name);
    }
  }
  if (names.empty()) return;
  matching.remarks.push_back(absl::StrCat("Failed() leaves out the errors of ",
                                          ListNames({names.begin(), names.end()}),
                                          ", which libraries take as answers."));
}

}  // namespace

void AddCaveats(const Selection& selection, const Query& query, Matching& matching) {
  const Model& model = selection.model();
  matching.remarks = selection.VerdictNotes();
  NoteUnmatchedName(model, query, matching);
  if (query.subject == Subject::kSyncs) NotePolling(selection, matching);
  if (query.subject == Subject::kAllocations) NoteAllocations(selection, query, matching);
  if (query.subject == Subject::kCopies && query.quantity == Quantity::kCount)
    NoteUncountedBatches(model, matching);
  if (query.unfreed) NoteReleasesByContext(selection, matching);
  if (query.failed) NoteErrorsOfQueries(selection, query, matching);
}

}  // namespace gpuprof::impl
