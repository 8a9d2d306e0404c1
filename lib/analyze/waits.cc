#include "lib/analyze/waits.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "lib/analyze/call_finder.h"
#include "lib/analyze/call_roles.h"
#include "lib/analyze/captures.h"
#include "lib/analyze/provenance.h"
#include "lib/analyze/shape_names.h"

namespace gpuprof::impl {
namespace {

// cudaErrorInvalidValue, cudaErrorInvalidPitchValue, cudaErrorInvalidSymbol and
// cudaErrorInvalidMemcpyDirection. The driver shares the first.
bool WasRefused(std::uint32_t result) {
  return result == 1 || result == 12 || result == 13 || result == 21;
}

bool IsManaged(MemoryKind kind) {
  return kind == MemoryKind::kManaged || kind == MemoryKind::kManagedStatic;
}

// What a call's name says, looked at once for each shape.
enum class WaitSort : std::uint8_t {
  kUnread,
  kNeverWaits,
  kAlwaysWaits,
  kMayWait,
  kBlockingCopy,
  kAsyncCopy,
  kBlockingMemset,
  kFree,
};

class WaitFinder {
 public:
  WaitFinder(const Model& model, const Process& process)
      : model_(model),
        process_(process),
        roles_(model),
        sorts_(model.shapes.size(), WaitSort::kUnread),
        by_records_(process.calls.size()),
        has_releases_(HasEveryRecord(process, Bit(Source::kAllocations))) {}

  std::vector<Match> Run() {
    JudgeRecords(process_.copies, &WaitFinder::JudgeCopy);
    JudgeRecords(process_.memsets, &WaitFinder::JudgeMemset);
    JudgeRecords(process_.allocations, &WaitFinder::JudgeRelease);
    std::vector<Match> waits;
    waits.reserve(process_.calls.size());
    std::uint32_t previous = 0;
    for (const Event& call : process_.calls) {
      // A driver call inside a runtime call shares its id, and its wait.
      const bool nested = call.correlation != 0 && call.correlation == previous;
      previous = call.correlation;
      waits.push_back(nested ? Match::kNo : JudgeCall(call));
    }
    return waits;
  }

 private:
  WaitSort SortOf(const Event& call) {
    if (sorts_[call.shape] == WaitSort::kUnread) sorts_[call.shape] = ReadSort(call);
    return sorts_[call.shape];
  }

  WaitSort ReadSort(const Event& call) {
    const std::string_view name = PlainCallName(model_.NameOf(call));
    const bool async = Contains(name, "Async");
    if (model_.Does(call, kCopiesMemory))
      return async ? WaitSort::kAsyncCopy : WaitSort::kBlockingCopy;
    if (model_.Does(call, kSetsMemory))
      return async ? WaitSort::kNeverWaits : WaitSort::kBlockingMemset;
    if (model_.Does(call, kBlocks)) return WaitSort::kAlwaysWaits;
    switch (roles_.Of(call)) {
      case CallRole::kFrees:
      case CallRole::kUnregisters:
        return WaitSort::kFree;
      case CallRole::kResetsPrimaryContext:
      case CallRole::kDestroysContext:
        return WaitSort::kMayWait;
      default:
        return WaitSort::kNeverWaits;
    }
  }

  // `judge` gives nothing for a record that says nothing about its call.
  template <class E>
  void JudgeRecords(const Array<E>& records,
                    std::optional<Match> (WaitFinder::*judge)(const E&, const Event&)) {
    CallFinder calls(process_.calls);
    for (const E& record : records) {
      const Event* call = calls.Find(record.correlation);
      if (call == nullptr) continue;
      std::optional<Match>& so_far = by_records_[process_.calls.IndexOf(*call)];
      so_far = std::max(so_far, (this->*judge)(record, *call));
    }
  }

  std::optional<Match> JudgeCopy(const Event& copy, const Event& call) {
    const Shape& shape = model_.ShapeOf(copy);
    const Direction direction = DirectionOf(Kind::kCopy, shape);
    const MemoryKind source = MemoryKindOf(shape.source_memory);
    const MemoryKind target = MemoryKindOf(shape.target_memory);
    if (direction == Direction::kUnknown) return std::nullopt;
    if (direction == Direction::kHostToHost) return Match::kYes;
    const bool on_devices =
        direction == Direction::kDeviceToDevice || direction == Direction::kPeerToPeer;
    if (SortOf(call) == WaitSort::kBlockingCopy)
      return on_devices && !IsManaged(source) && !IsManaged(target) ? Match::kNo : Match::kYes;
    if (on_devices) return Match::kNo;

    const MemoryKind host = direction == Direction::kHostToDevice ? source : target;
    if (host == MemoryKind::kUnknown) return Match::kMaybe;
    if (host != MemoryKind::kPageable) return Match::kNo;
    // The driver stages an upload as long as it has room, and waits once it has none. One that
    // returned well before the GPU reached it was staged this time.
    constexpr std::int64_t kWellBeforeNs = 1000000;
    const bool staged = direction == Direction::kHostToDevice && call.timed() &&
                        copy.start > call.end + kWellBeforeNs;
    return staged ? Match::kMaybe : Match::kYes;
  }

  std::optional<Match> JudgeMemset(const Event& memset, const Event&) {
    const MemoryKind target = MemoryKindOf(model_.ShapeOf(memset).target_memory);
    if (target == MemoryKind::kUnknown) return std::nullopt;
    const bool host_can_read =
        target == MemoryKind::kPinned || target == MemoryKind::kPageable || IsManaged(target);
    return host_can_read ? Match::kYes : Match::kNo;
  }

  std::optional<Match> JudgeRelease(const MemoryEvent& event, const Event& call) {
    if (model_.ShapeOf(event).type != kRelease || SortOf(call) != WaitSort::kFree)
      return std::nullopt;
    // cudaFree hands a pool's memory back without waiting.
    const MemoryMap& memory = process_.memory;
    const std::uint32_t made =
        memory.regions()[memory.RegionOf(process_.allocations.IndexOf(event))].event;
    if (made == kNone) return Match::kYes;
    const Event* maker = makers_.Find(process_.allocations[made].correlation);
    return roles_.OfSuccessful(maker) == CallRole::kAllocatesFromPool ? Match::kNo : Match::kYes;
  }

  Match JudgeCall(const Event& call) {
    const WaitSort sort = SortOf(call);
    if (sort == WaitSort::kNeverWaits) return Match::kNo;
    if (sort == WaitSort::kAlwaysWaits) return Match::kYes;
    if (sort == WaitSort::kMayWait) return Match::kMaybe;
    if (const std::optional<Match> known = by_records_[process_.calls.IndexOf(call)]) return *known;

    const Shape& shape = model_.ShapeOf(call);
    // Any other failure may be that of the work that it waited for.
    if (shape.result != 0) return WasRefused(shape.result) ? Match::kNo : Match::kMaybe;
    if (sort == WaitSort::kFree) {
      if (roles_.Of(call) == CallRole::kUnregisters) return Match::kYes;
      const bool freed_nothing = has_releases_ || (shape.flags & kNoWorkDue) != 0;
      return freed_nothing ? Match::kNo : Match::kMaybe;
    }
    if ((shape.flags & kNoBytes) != 0) return Match::kNo;
    if (sort == WaitSort::kAsyncCopy && captures_.Hold(call)) return Match::kNo;
    // No record: it had no bytes, the CPU did the work after waiting, or the record is lost.
    return Match::kMaybe;
  }

  const Model& model_;
  const Process& process_;
  CallRoles roles_;
  Captures captures_{model_, process_};
  CallFinder makers_{process_.calls};
  std::vector<WaitSort> sorts_;                   // by shape
  std::vector<std::optional<Match>> by_records_;  // by call
  bool has_releases_;
};

}  // namespace

std::vector<Match> FindWaits(const Model& model, const Process& process) {
  return WaitFinder(model, process).Run();
}

}  // namespace gpuprof::impl
