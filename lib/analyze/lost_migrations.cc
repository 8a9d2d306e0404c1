#include "lib/analyze/lost_migrations.h"

#include <algorithm>
#include <map>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "lib/analyze/address_map.h"
#include "lib/analyze/call_roles.h"
#include "lib/analyze/provenance.h"
#include "lib/analyze/shape_names.h"

namespace gpuprof::impl {
namespace {

constexpr Sources kBothWays = Bit(Source::kUmHostToDevice) | Bit(Source::kUmDeviceToHost);

// The last migration of a page.
struct Move {
  std::uint32_t type = 0;
  std::uint32_t device = 0;
  std::uint32_t allocation = 0;
  std::int64_t time_ns = 0;
};

}  // namespace

struct MigrationTrail::State {
  AddressMap<Move> moves;
  OlderBlocks older_blocks;
  // By the fault's type and block.
  absl::flat_hash_map<std::pair<std::uint32_t, std::uint64_t>, std::int64_t> last_fault;
  std::int64_t first_advice_ns = kEndOfTime;
  std::int64_t last_fresh_start_ns = 0;            // in the slices so far
  std::map<std::size_t, std::int64_t> lost_bytes;  // by the window's place
};

namespace {

class Follower {
 public:
  Follower(const Model& model, Process& process, MigrationTrail::State& state)
      : model_(model),
        process_(process),
        state_(state),
        has_calls_(HasEveryRecord(process, Bit(Source::kApiCalls))),
        has_allocations_(HasEveryRecord(process, Bit(Source::kAllocations))),
        has_faults_(HasEveryRecord(process, kUmFaults)) {
    FindFreshStarts();
  }

  void Run() {
    for (const MemoryEvent& event : process_.um) {
      if (!model_.part.Owns(event)) continue;
      const std::uint32_t type = model_.ShapeOf(event).type;
      const std::uint32_t allocation = AllocationOf(event);
      if (event.start == 0) continue;
      if (type == kUmCpuFault || type == kUmGpuFault) {
        state_.last_fault[{type, UmBlockOf(event.address)}] = event.start;
      } else if (IsMigration(type)) {
        WindowInfo& window = WindowBegunBy(process_, event.start);
        const auto place = static_cast<std::size_t>(&window - process_.windows.data());
        if (const std::int64_t bytes = Follow(event, allocation, window))
          AddTo(state_.lost_bytes[place], bytes);
      }
    }
    const auto later =
        std::lower_bound(fresh_starts_.begin(), fresh_starts_.end(), model_.part.until_ns);
    state_.last_fresh_start_ns = *(later - 1);
  }

 private:
  // Finds the times at which pages may have changed hands without any event.
  void FindFreshStarts() {
    fresh_starts_.push_back(state_.last_fresh_start_ns);
    for (const WindowInfo& window : process_.windows) fresh_starts_.push_back(window.begin_ns);
    CallRoles roles(model_);
    for (const Event& call : process_.calls) {
      const CallRole role = roles.OfSuccessful(&call);
      if (role == CallRole::kAdvises)
        state_.first_advice_ns = std::min(state_.first_advice_ns, call.start);
      const bool frees_unseen =
          !has_allocations_ && (role == CallRole::kFrees || role == CallRole::kDestroysContext ||
                                role == CallRole::kResetsPrimaryContext);
      if (role == CallRole::kAdvises || frees_unseen) fresh_starts_.push_back(call.start);
    }
    // The driver may overwrite managed pages wherever it finds best.
    for (const Array<Event>* writes : {&process_.copies, &process_.memsets}) {
      for (const Event& write : *writes) {
        const MemoryKind target = MemoryKindOf(model_.ShapeOf(write).target_memory);
        if (target == MemoryKind::kManaged || target == MemoryKind::kManagedStatic)
          fresh_starts_.push_back(write.start);
      }
    }
    std::sort(fresh_starts_.begin(), fresh_starts_.end());
  }

  // Takes every event, in order.
  std::uint32_t AllocationOf(const MemoryEvent& event) {
    const MemoryMap& memory = process_.memory;
    const std::size_t index = process_.um.IndexOf(event);
    const bool older =
        memory.IsStray(index) && state_.older_blocks.Follow(model_.ShapeOf(event), event.address);
    return older ? 0 : memory.AllocationOf(memory.SharesOf(index)[0].region);
  }

  // Returns how many of the migration's bytes show a loss.
  std::int64_t Follow(const MemoryEvent& event, std::uint32_t allocation,
                      const WindowInfo& window) {
    const Shape& shape = model_.ShapeOf(event);
    const Move move{shape.type, shape.device, allocation, event.start};
    const std::int64_t whole_pages = event.amount() / kPageBytes * kPageBytes;
    const auto fresh = std::upper_bound(fresh_starts_.begin(), fresh_starts_.end(), event.start);
    const std::int64_t known_since = fresh == fresh_starts_.begin() ? 0 : *(fresh - 1);

    std::int64_t lost = 0;
    state_.moves.ForEach(event.address, whole_pages,
                         [&](const Move& last, std::uint64_t address, std::int64_t bytes) {
                           const bool again =
                               move.type != kUmBetweenDevices && last.type == move.type &&
                               last.device == move.device && last.allocation == move.allocation &&
                               last.time_ns >= known_since;
                           if (again && !MayBeRenewed(last, move, address, window)) lost += bytes;
                           return true;
                         });
    state_.moves.Set(event.address, whole_pages, move);
    return lost;
  }

  // A read-mostly page is copied, not moved. When the side that it came from writes to it, the copy
  // is dropped without an event, and is later made again. That write is a fault, as is the first
  // touch of a page that was discarded or allocated anew.
  [[nodiscard]] bool MayBeRenewed(const Move& last, const Move& move, std::uint64_t address,
                                  const WindowInfo& window) const {
    const bool advised = state_.first_advice_ns <= move.time_ns;
    const std::uint32_t record = process_.memory.regions()[move.allocation].event;
    const bool whole_life_seen =
        has_calls_ && record != kNone && process_.allocations[record].start >= window.begin_ns;
    if (whole_life_seen && !advised) return false;
    if (!has_faults_ || (advised && state_.last_fault.empty())) return true;
    const std::uint32_t writer = move.type == kUmToDevice ? kUmCpuFault : kUmGpuFault;
    const auto fault = state_.last_fault.find({writer, UmBlockOf(address)});
    return fault != state_.last_fault.end() && fault->second >= last.time_ns;
  }

  const Model& model_;
  Process& process_;
  MigrationTrail::State& state_;
  const bool has_calls_, has_allocations_, has_faults_;
  std::vector<std::int64_t> fresh_starts_;
};

}  // namespace

MigrationTrail::MigrationTrail() : state_(std::make_unique<State>()) {}
MigrationTrail::MigrationTrail(MigrationTrail&& other) noexcept = default;
MigrationTrail::~MigrationTrail() = default;

void MigrationTrail::Follow(const Model& model, Process& process) {
  Follower(model, process, *state_).Run();
}

void MigrationTrail::Report(Process& process) const {
  for (const auto& [place, bytes] : state_->lost_bytes) {
    WindowInfo& window = process.windows[place];
    // With a direction off, or records known to be dropped, the cause is already stated.
    if (!HasEveryRecord(window, kBothWays)) continue;
    window.Add({kUmSources & window.sources, CoverageState::kPartial,
                "The driver lost Unified Memory events, as it does under heavy faulting: " +
                    HumanBytes(static_cast<double>(bytes)) +
                    " of pages moved the same way twice running.",
                "Touch managed memory from fewer threads, or prefetch it."});
  }
}

void ReportLostMigrations(const Model& model, Process& process) {
  if (process.um.empty() || model.part.role != Part::Role::kWhole) return;
  MigrationTrail trail;
  trail.Follow(model, process);
  trail.Report(process);
}

}  // namespace gpuprof::impl
