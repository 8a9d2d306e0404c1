// What CUPTI's callbacks have told of the process, for the records that do not say it themselves.
// Callbacks write it on the application's threads, and none of it takes a lock.
#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/record/cupti/call_table.h"
#include "lib/record/host/intern_set.h"
#include "lib/record/host/stream_names.h"

namespace gpuprof::impl {

// A kernel in one launch configuration.
struct KernelFacts {
  std::string name;  // mangled
  std::uint32_t block_threads = 0;
  std::uint32_t dynamic_shared_bytes = 0;
  std::uint32_t resident_blocks = 0;           // on the whole device; 0 if CUDA did not say
  std::optional<std::uint32_t> local_bytes{};  // per thread

  bool operator==(const KernelFacts& other) const;
  struct Hash {
    std::size_t operator()(const KernelFacts& kernel) const;
  };
};

// An instantiated graph.
struct GraphFacts {
  bool conditional = false;    // CUPTI holds no buffer for the work in its conditional nodes
  bool allocates = false;      // it has memory nodes
  bool branches = false;       // it is conditional, and no simple chain
  bool updated = false;        // its copies and memsets may have been changed
  bool surely_works = false;   // each launch runs a kernel
  bool names_suspect = false;  // it got kernels after a module was unloaded
  std::vector<const KernelFacts*> kernels;  // sorted, and each once

  bool operator==(const GraphFacts& other) const;
  struct Hash {
    std::size_t operator()(const GraphFacts& graph) const;
  };
};

// What the callbacks of one call leave for its records.
struct CallNote {
  const KernelFacts* kernel = nullptr;  // of a launch; the other fields are then unused
  std::uint32_t flags = 0;              // CallFlags
  std::uint32_t stream = 0;
  std::uint32_t context = 0;  // of a call that allocates
};

// The notes of recent calls, by correlation id. A note that has been overwritten is not found.
class CallNotes {
 public:
  void Write(std::uint32_t correlation, const CallNote& note) noexcept;
  [[nodiscard]] std::optional<CallNote> Read(std::uint32_t correlation) const;
  void Clear();

 private:
  struct Slot {
    std::atomic<std::uint64_t> key;  // 0 while it is written
    std::atomic<std::uint64_t> payload;
  };
  // A key is the correlation id, above these two bits and the flags.
  static constexpr std::uint64_t kWritten = std::uint64_t{1} << 31;
  static constexpr std::uint64_t kHoldsKernel = std::uint64_t{1} << 30;
  static constexpr std::size_t kSlots = 1 << 17;
  static constexpr std::size_t kSlotsAhead = 8;
  // From calloc, whose pages cost nothing until they are written.
  std::unique_ptr<Slot[], void (*)(void*)> slots_ = MakeSlots();
  static std::unique_ptr<Slot[], void (*)(void*)> MakeSlots();
};

inline void CallNotes::Write(std::uint32_t correlation, const CallNote& note) noexcept {
  Slot& slot = slots_[correlation % kSlots];
  // CUDA's next lock would wait for these stores, so the lines ahead are fetched beforehand.
  __builtin_prefetch(&slots_[(correlation + kSlotsAhead) % kSlots], /*for writing*/ 1);
  const bool kernel = note.kernel != nullptr;
  slot.key.store(0, std::memory_order_relaxed);
  const std::uint64_t ids = std::uint64_t{note.context} << 32 | note.stream;
  slot.payload.store(kernel ? reinterpret_cast<std::uintptr_t>(note.kernel) : ids,
                     std::memory_order_release);
  slot.key.store(std::uint64_t{correlation} << 32 | kWritten | (kernel ? kHoldsKernel : note.flags),
                 std::memory_order_release);
}

inline std::optional<CallNote> CallNotes::Read(std::uint32_t correlation) const {
  const Slot& slot = slots_[correlation % kSlots];
  const std::uint64_t key = slot.key.load(std::memory_order_acquire);
  const std::uint64_t payload = slot.payload.load(std::memory_order_acquire);
  const bool whole = (key & kWritten) != 0 && slot.key.load(std::memory_order_relaxed) == key;
  if (!whole || key >> 32 != correlation) return std::nullopt;
  if ((key & kHoldsKernel) != 0) return CallNote{reinterpret_cast<const KernelFacts*>(payload)};
  return CallNote{nullptr, static_cast<std::uint32_t>(key & (kHoldsKernel - 1)),
                  static_cast<std::uint32_t>(payload), static_cast<std::uint32_t>(payload >> 32)};
}

// The graphs that were instantiated while CUPTI was attached, by their ids.
class GraphTable {
 public:
  GraphTable() = default;
  GraphTable(const GraphTable&) = delete;
  GraphTable& operator=(const GraphTable&) = delete;
  ~GraphTable();

  void Set(std::uint32_t id, GraphFacts graph);
  // Null for a graph from before the attachment.
  [[nodiscard]] const GraphFacts* Find(std::uint32_t id) const;
  void Clear();

 private:
  static constexpr std::size_t kPageIds = 1 << 14;
  using Page = std::array<std::atomic<const GraphFacts*>, kPageIds>;

  // Ids past these pages read as unknown, which the reader treats with suspicion.
  std::array<std::atomic<Page*>, 4096> pages_{};
  // Programs instantiate the same graph again and again, so each is kept once.
  InternSet<GraphFacts, GraphFacts::Hash> distinct_;
  std::atomic<std::size_t> kernels_kept_{0};
};

struct CudaFacts {
  explicit CudaFacts(const StreamNames& names) : stream_names(names) {}

  // A new attachment numbers calls afresh, and has missed whatever happened before it.
  void ForgetAttachment();

  // Filled at the first attachment, before any callback is enabled.
  CallTable calls;

  const StreamNames& stream_names;
  CallNotes notes;
  GraphTable graphs;
  InternSet<KernelFacts, KernelFacts::Hash, 4096> kernels;
  // The kernels of modules that can launch kernels or graphs from the device.
  InternSet<std::string> device_launchers;
  // Operating-system ids.
  InternSet<std::uint32_t> graph_replaying_threads;

  // CUPTI remembers a kernel's name by its handle, which the driver reuses once its module is
  // unloaded. From this time on, a record's own name may be an earlier kernel's. 0 for never.
  std::atomic<std::int64_t> first_unload_ns{0};
  // The first launch that was noted since launches were last not; 0 if there has been none.
  std::atomic<std::uint32_t> first_noted_launch{0};
  // Rises when streams must be described again: a handle may mean another, or has a new name.
  std::atomic<std::uint32_t> stream_generation{1};
  // Whether calls are recorded from callbacks, and not from CUPTI's activity records.
  std::atomic<bool> calls_by_callback{true};
  // Set if a kernel ever lacks its launch's id while they are.
  std::atomic<bool> callback_ids_failed{false};
  // A result that showed a context to be dead, since recording last began.
  std::atomic<int> context_error{0};
  // Set by the launch of a graph with memory nodes, which CUPTI reports only as its reserve grows.
  std::atomic<bool> graph_allocated{false};
  std::atomic<bool> conditional_graph_launched{false};  // since recording was last enabled
  std::atomic<bool> has_context{false};
  std::atomic<bool> has_graphs{false};  // one has been captured, instantiated or replayed
  // Whether the trace's stream outlasted the last Detach, with all that it says of the process.
  std::atomic<bool> stream_goes_on{false};
  std::atomic<int> open_captures{0};
  // Set while gpuprof synchronizes, which would invalidate a capture that began meanwhile.
  std::atomic<bool> synchronizing{false};
  std::atomic<std::uint32_t> contexts_destroyed{0};
  // These two exclude each other, and are set on the control thread. The first is never cleared.
  std::atomic<bool> sampling_lines{false};
  std::atomic<bool> kernel_tracing_paused{false};
  std::atomic<bool> counters_kept{false};  // from one ProfileCounters for the next
};

}  // namespace gpuprof::impl
