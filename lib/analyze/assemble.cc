#include "lib/analyze/assemble.h"

#include <algorithm>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "lib/analyze/failed_calls.h"
#include "lib/base/short_names.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

// Ties are broken by content, so that the order of arrival leaves no trace.
bool StartsEarlier(const Model& model, const Event& a, const Event& b) {
  if (a.start != b.start) return a.start < b.start;
  const Shape& x = model.ShapeOf(a);
  const Shape& y = model.ShapeOf(b);
  return std::tie(a.correlation, a.end, x.graph_node, x.device, x.stream, x.type, x.flags,
                  model.NameOf(a)) < std::tie(b.correlation, b.end, y.graph_node, y.device,
                                              y.stream, y.type, y.flags, model.NameOf(b));
}

bool StartsEarlier(const Model& model, const MemoryEvent& a, const MemoryEvent& b) {
  if (a.start == b.start && std::tie(a.address, a.value) != std::tie(b.address, b.value))
    return std::tie(a.address, a.value) < std::tie(b.address, b.value);
  return StartsEarlier(model, Event{a}, Event{b});
}

template <class E>
void Sort(const Model& model, Order order, Array<E>& records) {
  if (order == Order::kByStart)
    return SortRuns(records, [&](const E& a, const E& b) { return StartsEarlier(model, a, b); });
  // Of the calls that share an id, the outermost comes first.
  SortRuns(records, [&](const E& a, const E& b) {
    return a.correlation != b.correlation ? a.correlation < b.correlation
                                          : StartsEarlier(model, a, b);
  });
}

// All but the ranges, which have an order of their own.
void Sort(const Model& model, Process& process) {
  for (const KindRow& row : kKindTable) {
    if (row.fields == Fields::kNarrow) Sort(model, row.order, process.Of(row.kind));
    if (row.fields == Fields::kWide) Sort(model, row.order, process.Of<MemoryEvent>(row.kind));
  }
  // A call's stack frames share a time, and their value is their depth.
  SortRuns(process.call_sites, [](const MemoryEvent& a, const MemoryEvent& b) {
    return std::tie(a.correlation, a.start, a.value) < std::tie(b.correlation, b.start, b.value);
  });
  process.labels.Unique([](const MemoryEvent& a, const MemoryEvent& b) {
    return std::tie(a.start, a.address, a.value, a.shape) ==
           std::tie(b.start, b.address, b.value, b.shape);
  });
}

// A range is written again and again while it is open. Its closed row holds, or else its last.
void DropRepeatedRanges(const Model& model, Process& process) {
  struct Rows {
    std::int64_t last_end = -1;
    bool settled = false;  // the row that holds has been found
  };
  absl::flat_hash_map<std::uint64_t, Rows> by_id;
  for (const RangeEvent& range : process.ranges) {
    if (!IsOpen(model, range)) continue;
    Rows& rows = by_id[range.id];
    rows.last_end = std::max(rows.last_end, range.end);
  }
  if (by_id.empty()) return;
  for (const RangeEvent& range : process.ranges) {
    const auto rows = by_id.find(range.id);
    if (rows != by_id.end() && !IsOpen(model, range)) rows->second.settled = true;
  }
  process.ranges.KeepIf([&](const RangeEvent& range) {
    if (!IsOpen(model, range)) return true;
    Rows& rows = by_id[range.id];
    if (rows.settled || range.end != rows.last_end) return false;
    rows.settled = true;
    return true;
  });
}

// NCCL pops the ranges of its ncclComm calls through an extension of NVTX that release 1.0 did not
// hear. Each is one call, so it had ended by the time that its thread began another range.
void BoundUnpoppedRanges(const Model& model, Process& process) {
  std::multimap<std::uint32_t, RangeEvent*> unpopped;  // by thread
  for (RangeEvent& range : process.ranges) {
    const Shape& shape = model.ShapeOf(range);
    if (!IsOpen(model, range) || !range.timed() || shape.type != kPushPop) continue;
    if (model.names[shape.domain] == "NCCL" && StartsWith(model.NameOf(range), "ncclComm"))
      unpopped.emplace(shape.thread, &range);
  }
  if (unpopped.empty()) return;
  std::map<std::uint32_t, std::set<std::int64_t>> starts;  // by thread
  for (const RangeEvent& range : process.ranges) {
    const std::uint32_t thread = model.ShapeOf(range).thread;
    if (unpopped.find(thread) != unpopped.end()) starts[thread].insert(range.start);
  }
  for (const auto& [thread, range] : unpopped) {
    const auto next = starts[thread].upper_bound(range->start);
    if (next == starts[thread].end()) continue;
    range->end = *next - 1;
    range->end_unknown = true;
    process.windows.front().Add(
        {Bit(Source::kNvtx), CoverageState::kComplete,
         "NCCL's ranges around its ncclComm calls have no end in this trace. Each is "
         "shown until its thread's next range, and owns no work for certain.",
         "Record again with this release.", 1, Gap::Effect::kDetail});
  }
}

// Parents before their children. One that is still open outlasts all that are not.
void SortRanges(const Model& model, Process& process) {
  const auto end = [&](const RangeEvent& range) {
    return IsOpen(model, range) ? kEndOfTime : range.end;
  };
  SortRuns(process.ranges, [&](const RangeEvent& a, const RangeEvent& b) {
    if (a.start != b.start) return a.start < b.start;
    return std::pair(end(b), a.id) < std::pair(end(a), b.id);
  });
}

// False only if no call has this trait. It spares a pass over the calls.
bool AnyCallMay(const Model& model, CallTrait trait) {
  return std::any_of(model.call_traits.begin(), model.call_traits.end(),
                     [&](std::uint16_t has) { return (has & trait) != 0; });
}

std::int64_t FirstTime(const Process& process) {
  std::int64_t first = kEndOfTime;
  for (const WindowInfo& window : process.windows) {
    if (window.begin_ns > 0) first = std::min(first, window.begin_ns);
  }
  if (first < kEndOfTime) return first;
  for (const Kind kind : {Kind::kKernel, Kind::kCopy, Kind::kMemset, Kind::kCall}) {
    for (const Event& event : process.Of(kind))
      first = event.timed() ? std::min(first, event.start) : first;
  }
  return first;
}

}  // namespace

void SortWindows(Process& process) {
  std::stable_sort(
      process.windows.begin(), process.windows.end(),
      [](const WindowInfo& a, const WindowInfo& b) { return a.begin_ns < b.begin_ns; });
}

KernelName KernelNameFrom(std::string_view mangled, std::string_view demangled,
                          std::string_view short_name) {
  KernelName name = KernelName::Of(mangled, demangled);
  if (!short_name.empty()) name.base = short_name;
  return name;
}

void NameCalls(Model& model) {
  model.call_traits.resize(model.shapes.size());
  for (std::size_t i = 0; i < model.shapes.size(); ++i)
    model.call_traits[i] = TraitsOfCall(model.names[model.shapes[i].name]);
}

void NameShapes(Model& model) {
  NameCalls(model);
  model.kernel_name_index.assign(model.shapes.size(), kNone);
  absl::flat_hash_map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, std::uint32_t> known;
  for (const Process& process : model.processes) {
    for (const Event& kernel : process.kernels) {
      if (model.kernel_name_index[kernel.shape] != kNone) continue;
      const Shape& shape = model.ShapeOf(kernel);
      const auto [entry, added] = known.try_emplace({shape.name, shape.demangled, shape.short_name},
                                                    static_cast<std::uint32_t>(known.size()));
      model.kernel_name_index[kernel.shape] = entry->second;
      if (!added) continue;
      model.kernel_names.push_back(KernelNameFrom(
          model.names[shape.name], model.names[shape.demangled], model.names[shape.short_name]));
    }
  }
  GiveShortNames(model.kernel_names);
}

void PrepareWindows(Process& process) {
  if (process.windows.empty()) {
    const bool any = !process.calls.empty() || !process.kernels.empty() ||
                     !process.ranges.empty() || !process.um.empty();
    WindowInfo& window = process.windows.emplace_back();
    window.keep_all = true;
    window.sources = any ? kOriginalSources : 0;
    if (!any)
      window.Add({kOriginalSources, CoverageState::kUnavailable,
                  "The trace ends before any recording began.",
                  "The process may have been killed first."});
  }
  for (WindowInfo& window : process.windows) {
    window.begin_ns = std::clamp<std::int64_t>(window.begin_ns, 0, kEndOfTime);
    window.end_ns =
        window.closed ? std::clamp(window.end_ns, window.begin_ns, kEndOfTime) : kEndOfTime;
    if (window.closed) continue;
    window.Add({window.sources, CoverageState::kPartial, kNoEnd,
                "Let the program call Stop or exit, and check that the disk has room."});
  }
  SortWindows(process);
}

GapsByWindow SettledGaps(const Process& process) {
  GapsByWindow settled;
  for (const WindowInfo& window : process.windows) {
    const auto says_filtered = [](const Gap& gap) { return gap.cause == kFilteredExport; };
    if (std::any_of(window.gaps.begin(), window.gaps.end(), says_filtered))
      settled[window.id] = window.gaps;
  }
  return settled;
}

void RestoreSettledGaps(const GapsByWindow& settled, Process& process) {
  for (WindowInfo& window : process.windows) {
    if (const auto gaps = settled.find(window.id); gaps != settled.end())
      window.gaps = gaps->second;
  }
}

void SortRecords(const Model& model, Process& process, bool ids_repeat) {
  Sort(model, process);
  if (RenumberCorrelations(process, ids_repeat)) Sort(model, process);
}

std::int64_t ArrangeProcess(const Model& model, Process& process, std::int64_t from_ns,
                            std::int64_t to_ns) {
  const bool graphs = AnyCallMay(model, kLaunchesGraph);
  SortRecords(model, process);
  DropRepeatedRanges(model, process);
  BoundUnpoppedRanges(model, process);
  SortRanges(model, process);
  const Intervals kept_time = WidenFlightRecorders(process);
  if (graphs || process.calls.empty()) CheckEarlyGraphs(model, process);
  LinkGraphBodies(model, process);
  const bool may_pend = graphs || AnyCallMay(model, kPrefetches);
  const std::int64_t doubt_until = may_pend ? CheckPendingWork(model, process, from_ns, to_ns) : 0;
  KeepWindows(model, process, kept_time);
  // Ranges that were cut to the same edge keep the order in which they began.
  const auto by_start = [](const RangeEvent& a, const RangeEvent& b) { return a.start < b.start; };
  if (!std::is_sorted(process.ranges.begin(), process.ranges.end(), by_start))
    std::stable_sort(process.ranges.begin(), process.ranges.end(), by_start);
  process.range_index.Build(model.shapes, process.ranges, Waiters(model, process));
  process.memory.Build(model, process);
  return doubt_until;
}

void AssembleModel(Model& model) {
  DropBystanders(model);
  NameShapes(model);
  model.origin_ns = kEndOfTime;
  for (Process& process : model.processes) {
    PrepareWindows(process);
    const GapsByWindow settled = SettledGaps(process);
    const bool delivers = HasGpuWork(process);
    ArrangeProcess(model, process, 0, kEndOfTime);
    Reconcile(model, process, delivers);
    RemarkOnFailedCalls(model, process);
    RestoreSettledGaps(settled, process);
    model.origin_ns = std::min(model.origin_ns, FirstTime(process));
  }
  if (model.origin_ns == kEndOfTime) model.origin_ns = 0;
  CheckRanks(model);
}

}  // namespace gpuprof::impl
