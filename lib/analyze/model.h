// A decoded trace: each process's records, sorted, with the indexes that join them.
#pragma once

#include <gpuprof/trace.h>

#include <array>
#include <deque>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "lib/analyze/events.h"
#include "lib/analyze/memory_map.h"
#include "lib/analyze/part.h"
#include "lib/analyze/range_index.h"
#include "lib/analyze/unsure_launches.h"
#include "lib/base/names.h"
#include "lib/format/schema.h"
#include "lib/symbolize/code_location.h"

namespace gpuprof::impl {

// Each kind's records are sorted as its row in the table says.
struct Process {
  std::uint64_t stream_id = 0;  // of its packets
  ProcessInfo info;
  std::vector<WindowInfo> windows;  // by their begin; never empty
  Array<Event> kernels, copies, memsets, calls, syncs, captures;
  Array<MemoryEvent> allocations, um, labels, call_sites;
  Array<RangeEvent> ranges;
  // By kind, for those that have no member of their own above.
  std::array<Array<Event>, kKindCount> other_narrow;
  std::array<Array<MemoryEvent>, kKindCount> other_wide;

  RangeIndex range_index;
  MemoryMap memory;
  UnsureLaunches unsure_launches;
  // When work that was launched before a sampled window, and is left out, ran in it. In order.
  std::vector<std::pair<std::int64_t, std::int64_t>> earlier_work;

  // E is the type that the kind's Fields name.
  template <class E = Event>
  [[nodiscard]] const Array<E>& Of(Kind kind) const {
    if constexpr (std::is_same_v<E, RangeEvent>) {
      return ranges;
    } else if constexpr (std::is_same_v<E, MemoryEvent>) {
      return Wide(kind);
    } else {
      return Narrow(kind);
    }
  }
  template <class E = Event>
  Array<E>& Of(Kind kind) {
    return const_cast<Array<E>&>(std::as_const(*this).template Of<E>(kind));
  }
  [[nodiscard]] const Array<Event>& Narrow(Kind kind) const;
  [[nodiscard]] const Array<MemoryEvent>& Wide(Kind kind) const;

  [[nodiscard]] const DeviceInfo* Device(std::uint32_t id) const;
  [[nodiscard]] const ModuleInfo* ModuleAt(std::uint64_t address) const;
  // "rank 3", or "process 1234".
  [[nodiscard]] std::string Label() const;
  // "worker (1240)", or "thread 1240".
  [[nodiscard]] std::string ThreadLabel(std::uint32_t thread) const;
  // "stream 13 (upload)", or "stream 13".
  [[nodiscard]] std::string StreamLabel(std::uint32_t stream) const;
};

// Calls fn(array) with a kind's records, whatever their type. P is Process, const or not.
template <class P, class F>
void WithRecords(P& process, Kind kind, F fn) {
  switch (RowOf(kind).fields) {
    case Fields::kNarrow:
      return fn(process.template Of<Event>(kind));
    case Fields::kWide:
      return fn(process.template Of<MemoryEvent>(kind));
    case Fields::kRange:
      return fn(process.template Of<RangeEvent>(kind));
  }
}

// What an API call does, as bits.
enum CallTrait : std::uint16_t {
  kLaunches = 1,
  kCopiesMemory = 2,
  kSetsMemory = 4,
  kBlocks = 8,  // a synchronize call or a blocking copy
  kPrefetches = 16,
  kBeginsCapture = 32,
  kEndsCapture = 64,
  kLaunchesGraph = 128,
  kDrainsContext = 256,  // waits for all the work of its context
  kJoinsStreams = 512,   // makes a stream wait for an event
  kInstantiatesGraph = 1024,
  kMakesCondition = 2048,  // for a graph's conditional node
};
std::uint16_t TraitsOfCall(std::string_view name);

struct Model {
  Status status;  // why the trace could not be read; it then has no processes
  std::deque<std::string> names;
  std::vector<Shape> shapes;
  std::deque<Process> processes;  // by rank, host and process id
  std::vector<Gap> gaps;          // that concern no one window: damage and missing ranks
  bool whole_job = false;         // it came from a folder, so even a lone rank stands for its job
  std::int64_t origin_ns = 0;
  Resolver resolver;  // may be empty
  Part part;

  // By shape.
  std::vector<std::uint16_t> call_traits;
  std::vector<std::uint32_t> kernel_name_index;
  std::vector<KernelName> kernel_names;

  [[nodiscard]] const Shape& ShapeOf(const Event& event) const { return shapes[event.shape]; }
  [[nodiscard]] const std::string& NameOf(const Event& event) const {
    return names[ShapeOf(event).name];
  }
  [[nodiscard]] const KernelName& KernelOf(const Event& kernel) const {
    return kernel_names[kernel_name_index[kernel.shape]];
  }
  [[nodiscard]] bool Does(const Event& call, CallTrait trait) const {
    return (call_traits[call.shape] & trait) != 0;
  }
  [[nodiscard]] std::int64_t BytesOf(const Event& work) const {
    return static_cast<std::int64_t>(std::min<std::uint64_t>(ShapeOf(work).bytes, kMaxAmount));
  }
  // "name", or "domain:name".
  [[nodiscard]] std::string RangeName(const Event& range) const;
  // At least one, each with a function.
  [[nodiscard]] InlinedFrames FramesAt(const Process& process, std::uint64_t address) const;
  // Of those, the user's own if there is one.
  [[nodiscard]] CodeLocation Locate(const Process& process, std::uint64_t address) const;
};

struct DecodeHooks {
  std::function<void(std::uint64_t done, std::uint64_t total)> progress;
  Resolver resolver;  // if empty, modules are looked for where they were
};

// Never null. The hooks count only if this is the trace's first use.
std::shared_ptr<const Model> ModelOf(const Trace& trace, const DecodeHooks& hooks = {});

}  // namespace gpuprof::impl
