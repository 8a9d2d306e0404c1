#include "lib/analyze/lifetimes.h"

#include <algorithm>
#include <map>
#include <optional>
#include <set>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "absl/container/flat_hash_set.h"
#include "absl/strings/str_cat.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/call_roles.h"
#include "lib/analyze/captures.h"
#include "lib/analyze/context_owners.h"
#include "lib/analyze/mapped_handles.h"
#include "lib/analyze/provenance.h"
#include "lib/analyze/shape_names.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

using Role = Lifetime::Role;
using Cause = HiddenAllocation::Cause;

struct Words {
  const char* cause;
  const char* remedy;
};
constexpr Words kGraphNodes = {
    "CUPTI does not report what a graph's memory nodes allocate and free, only the pieces of 32 "
    "MiB that the driver reserves for them.",
    "Allocate outside the graph, or ask cudaDeviceGetGraphMemAttribute."};
constexpr Words kUnmappedHandle = {
    "CUPTI reports cuMemCreate's memory only from cuMemSetAccess to cuMemUnmap, and some was held "
    "outside that time.",
    "Map each handle after creating it, and release it with its mapping."};
constexpr Words kExtraMapping = {
    "CUPTI reports cuMemCreate's memory by its mappings, and a mapping that no cuMemCreate "
    "accounts for may show the same memory again.",
    "Create each handle after Start, and map it once."};
constexpr Words kUnknownOwner = {
    "A context was reset or destroyed, and the trace does not say which memory went with it.",
    "Free memory before its context goes."};

const Words& WordsFor(Cause cause) {
  return cause == Cause::kGraphNodes ? kGraphNodes : kUnmappedHandle;
}

bool IsVariable(MemoryKind kind) {
  return kind == MemoryKind::kDeviceStatic || kind == MemoryKind::kManagedStatic;
}

// Such a call allocates nothing for the program. A context that it makes is told of all the memory
// that exists already. cudaFree(nullptr) is the usual way to make one.
bool MayOnlyMakeContext(CallRole role) {
  return role == CallRole::kCreatesContext || role == CallRole::kSwitchesContext ||
         role == CallRole::kRetainsPrimaryContext || role == CallRole::kFrees;
}

bool UsesOneDevice(const Model& model, const Process& process) {
  if (process.info.devices.size() == 1) return true;
  std::set<std::uint32_t> devices;
  for (const MemoryEvent& event : process.allocations) devices.insert(model.ShapeOf(event).device);
  return devices.size() <= 1;
}

class Ledger {
 public:
  Ledger(const Model& model, Process& process)
      : model_(model),
        process_(process),
        roles_(model),
        finder_(process.calls),
        owners_(result_.all, UsesOneDevice(model, process)) {}

  Lifetimes Run() {
    const std::vector<const Event*> calls = CallsWithRoles();
    auto next = calls.begin();
    process_.allocations.KeepIf([&](const MemoryEvent& event) {
      for (; next != calls.end() && (*next)->end < event.start; ++next) OnCall(**next);
      return OnRecord(event);
    });
    for (; next != calls.end(); ++next) OnCall(**next);
    handles_.CheckHeld();
    ReportGraphMemory(calls);
    ReportHandles();
    ReportDoubtfulLifetimes();
    DoubtAcrossPauses();
    return std::move(result_);
  }

 private:
  // An allocation that no record has released.
  struct Live {
    std::uint32_t lifetime;
    std::uint32_t correlation;
    bool mapping;
  };

  // In order of their ends, since a call's own records come before it has taken effect.
  std::vector<const Event*> CallsWithRoles() {
    std::vector<const Event*> calls;
    for (const Event& call : process_.calls) {
      const CallRole role = roles_.Of(call);
      if (role == CallRole::kOther || role == CallRole::kPolls) continue;
      if (call.timed() && model_.ShapeOf(call).result == 0) calls.push_back(&call);
    }
    std::stable_sort(calls.begin(), calls.end(),
                     [](const Event* a, const Event* b) { return a->end < b->end; });
    return calls;
  }

  [[nodiscard]] std::uint32_t IndexOf(const Event& call) const {
    return static_cast<std::uint32_t>(process_.calls.IndexOf(call));
  }

  void OnCall(const Event& call) {
    owners_.OnCall(roles_.Of(call), model_.ShapeOf(call), std::max<std::int64_t>(call.end, 1));
    handles_.OnCall(roles_.Of(call), IndexOf(call));
  }

  // Returns whether the record is kept.
  bool OnRecord(const MemoryEvent& event) {
    const Event* call = finder_.Find(event.correlation);
    const bool allocates = model_.ShapeOf(event).type == kAllocate;
    // The pieces of graph memory all come at address 0.
    if (event.address == 0 && roles_.OfSuccessful(call) != CallRole::kAllocatesFromPool &&
        MemoryKindOf(model_.ShapeOf(event).target_memory) == MemoryKind::kDevice) {
      allocates ? AllocatePiece(event) : ReleasePiece(event);
      return true;
    }
    return allocates ? Allocate(event, call) : Release(event, call);
  }

  std::uint32_t Begin(const MemoryEvent& event, Role role) {
    const auto lifetime = static_cast<std::uint32_t>(result_.all.size());
    const auto record = static_cast<std::uint32_t>(result_.of_record.size());
    result_.all.push_back({event.address, event.amount(), record, role});
    result_.of_record.push_back(lifetime);
    return lifetime;
  }

  void End(std::uint32_t lifetime, const MemoryEvent& release) {
    // It outlived any context that it was thought to go with.
    result_.all[lifetime].freed_ns = std::max<std::int64_t>(release.start, 1);
    result_.all[lifetime].maybe_freed_ns = 0;
    result_.of_record.push_back(lifetime);
  }

  void AllocatePiece(const MemoryEvent& event) {
    pieces_[{model_.ShapeOf(event).device, event.value}].push_back(Begin(event, Role::kGraphPiece));
    ++graph_pieces_;
  }

  void ReleasePiece(const MemoryEvent& event) {
    std::vector<std::uint32_t>& alike = pieces_[{model_.ShapeOf(event).device, event.value}];
    if (alike.empty()) return result_.of_record.push_back(kNone);
    End(alike.back(), event);
    alike.pop_back();
  }

  // Whether a record of the address of a live allocation only reports that again.
  bool Repeats(const Live& live, const MemoryEvent& event, const Event* call) {
    const Lifetime& lifetime = result_.all[live.lifetime];
    if (lifetime.freed_ns != 0 || lifetime.bytes != event.amount()) return false;
    const MemoryKind kind = MemoryKindOf(model_.ShapeOf(event).target_memory);
    if (event.correlation == live.correlation || IsVariable(kind)) return true;
    const CallRole role = roles_.OfSuccessful(call);
    if (role == CallRole::kSetsAccess || MayOnlyMakeContext(role)) return true;
    // A call of any kind may make a context on its way, and that is told of the managed memory.
    return kind == MemoryKind::kManaged &&
           (call == nullptr || !Contains(model_.NameOf(*call), "Managed"));
  }

  bool Allocate(const MemoryEvent& event, const Event* call) {
    const Shape& shape = model_.ShapeOf(event);
    const MemoryKind kind = MemoryKindOf(shape.target_memory);
    const CallRole call_role = roles_.OfSuccessful(call);
    if (call_role == CallRole::kAllocatesFromPool) answered_.insert(call);
    if (const auto live = live_.find(event.address); live != live_.end()) {
      Lifetime& old = result_.all[live->second.lifetime];
      if (Repeats(live->second, event, call)) {
        // A __managed__ variable is first reported as ordinary managed memory.
        if (IsVariable(kind)) old.role = Role::kVariable;
        const bool same_call =
            event.correlation != 0 && event.correlation == live->second.correlation;
        owners_.OnRepeat(live->second.lifetime, shape.context, same_call);
        return false;
      }
      // Its address is given out again, so it is gone, though no record says so.
      if (old.freed_ns == 0) {
        displaced_.insert(live->second.lifetime);
        old.freed_ns =
            old.maybe_freed_ns != 0 ? old.maybe_freed_ns : std::max<std::int64_t>(event.start, 1);
      }
      if (live->second.mapping) handles_.OnUnmapping();
    }
    const bool is_variable =
        IsVariable(kind) || (kind == MemoryKind::kManaged && call_role == CallRole::kLoadsModule);
    if (!is_variable && MayOnlyMakeContext(call_role)) return false;  // from before Start

    const bool mapping = call_role == CallRole::kSetsAccess;
    Role role = is_variable ? Role::kVariable : Role::kOrdinary;
    if (kind == MemoryKind::kArray) {
      if (call != nullptr && call == last_array_) role = Role::kLevel;
      last_array_ = call;
    }
    if (mapping && !handles_.OnMapping()) role = Role::kView;
    if (!is_variable) handles_.CheckHeld();
    any_mapping_ |= mapping;
    const std::uint32_t lifetime = Begin(event, role);
    live_[event.address] = {lifetime, event.correlation, mapping};
    last_release_.erase(event.address);
    // Pools and mappings belong to the device, and outlive its contexts.
    if (!mapping && call_role != CallRole::kAllocatesFromPool)
      owners_.OnAllocation(lifetime, shape.context,
                           call != nullptr ? model_.ShapeOf(*call).thread : 0);
    return true;
  }

  bool Release(const MemoryEvent& event, const Event* call) {
    const auto live = live_.find(event.address);
    // A change of access comes as a release and an allocation, and is neither.
    if (live != live_.end() && roles_.OfSuccessful(call) == CallRole::kSetsAccess) return false;
    const auto [last, first_time] = last_release_.try_emplace(event.address, event.correlation);
    const bool repeated = !first_time && last->second == event.correlation;
    last->second = event.correlation;
    if (repeated) return false;
    if (live == live_.end()) {
      result_.of_record.push_back(kNone);
      return true;
    }
    if (live->second.mapping) handles_.OnUnmapping();
    End(live->second.lifetime, event);
    live_.erase(live);
    return true;
  }

  // Graphs have memory nodes if the driver reserved for them, or if a call was seen to add one.
  bool AnyGraphAllocates(const std::vector<const Event*>& calls) {
    if (graph_pieces_ > 0) return true;
    std::optional<Captures> captures;
    for (const Event* call : calls) {
      if (roles_.Of(*call) == CallRole::kAddsAllocationNode) return true;
      if (roles_.Of(*call) != CallRole::kAllocatesFromPool || answered_.contains(call)) continue;
      if (!captures) captures.emplace(model_, process_);
      if (captures->Hold(*call)) return true;
    }
    return false;
  }

  void ReportGraphMemory(const std::vector<const Event*>& calls) {
    if (!AnyGraphAllocates(calls)) return;
    for (const Event* call : calls) {
      if (roles_.Of(*call) == CallRole::kLaunchesGraph)
        Hide(IndexOf(*call), Cause::kGraphNodes, CoverageState::kPartial);
    }
    if (!result_.hidden.empty()) return;
    for (const Lifetime& lifetime : result_.all) {
      if (lifetime.role == Role::kGraphPiece) AddGap(lifetime, kGraphNodes);
    }
  }

  void ReportHandles() {
    for (const std::uint32_t call : handles_.Unaccounted())
      Hide(call, Cause::kUnmappedHandle, CoverageState::kPartial);
    // Beside mapped memory, a probe is a library's habit, and worth no more than a remark. Checks
    // that it falls under still take it into account.
    for (const std::uint32_t call : handles_.probes()) {
      Hide(call, Cause::kUnmappedHandle,
           any_mapping_ ? CoverageState::kComplete : CoverageState::kPartial);
    }
  }

  void ReportDoubtfulLifetimes() {
    for (const Lifetime& lifetime : result_.all) {
      if (lifetime.role == Role::kView) AddGap(lifetime, kExtraMapping);
      if (lifetime.EndIsInDoubt()) AddGap(lifetime, kUnknownOwner);
    }
  }

  // What no record releases may have been freed between two windows. That is no gap in either.
  void DoubtAcrossPauses() {
    const std::vector<std::int64_t> pauses = PausesOf(process_);
    for (std::uint32_t i = 0; i < result_.all.size(); ++i) {
      Lifetime& lifetime = result_.all[i];
      if (lifetime.freed_ns != 0 && !displaced_.contains(i)) continue;
      const std::int64_t made_ns = process_.allocations[lifetime.event].start;
      const auto pause = std::lower_bound(pauses.begin(), pauses.end(), made_ns);
      if (pause == pauses.end() || (lifetime.freed_ns != 0 && lifetime.freed_ns < *pause)) continue;
      if (lifetime.maybe_freed_ns == 0 || *pause < lifetime.maybe_freed_ns)
        lifetime.maybe_freed_ns = *pause;
    }
  }

  void Hide(std::uint32_t call, Cause cause, CoverageState state) {
    result_.hidden.push_back({call, cause});
    AddGap(process_.calls[call].start, WordsFor(cause), state);
  }
  void AddGap(const Lifetime& lifetime, const Words& words) {
    AddGap(process_.allocations[lifetime.event].start, words, CoverageState::kPartial);
  }
  // These gaps concern particular records and calls, so they leave other bounds standing.
  void AddGap(std::int64_t time_ns, const Words& words, CoverageState state) {
    WindowBegunBy(process_, time_ns)
        .Add(
            {Bit(Source::kAllocations), state, words.cause, words.remedy, 1, Gap::Effect::kDetail});
  }

  const Model& model_;
  Process& process_;
  Lifetimes result_;
  CallRoles roles_;
  CallFinder finder_;
  ContextOwners owners_;
  MappedHandles handles_;
  absl::flat_hash_map<std::uint64_t, Live> live_;                   // by address
  absl::flat_hash_map<std::uint64_t, std::uint32_t> last_release_;  // by address, the correlation
  absl::flat_hash_set<const Event*> answered_;    // the calls to a pool that have a record
  absl::flat_hash_set<std::uint32_t> displaced_;  // the lifetimes that ended by reuse of an address
  // The live pieces of graph memory, by device and size.
  std::map<std::pair<std::uint32_t, std::uint64_t>, std::vector<std::uint32_t>> pieces_;
  std::uint64_t graph_pieces_ = 0;
  const Event* last_array_ = nullptr;  // the call
  bool any_mapping_ = false;
};

}  // namespace

std::string ExplanationOf(HiddenAllocation::Cause cause) {
  return absl::StrCat(WordsFor(cause).cause, " ", WordsFor(cause).remedy);
}

Lifetimes FindLifetimes(const Model& model, Process& process) {
  return Ledger(model, process).Run();
}

}  // namespace gpuprof::impl
