#include "lib/analyze/assemble.h"

#include <set>
#include <tuple>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/str_cat.h"
#include "lib/analyze/failed_calls.h"
#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

void NameShapes(Model& model) {
  model.call_traits.resize(model.shapes.size());
  model.kernel_name_index.assign(model.shapes.size(), kNone);
  for (std::size_t i = 0; i < model.shapes.size(); ++i)
    model.call_traits[i] = TraitsOfCall(model.names[model.shapes[i].name]);

  absl::flat_hash_map<std::tuple<std::uint32_t, std::uint32_t, std::uint32_t>, std::uint32_t> known;
  for (const Process& process : model.processes) {
    for (const Event& kernel : process.kernels) {
      if (model.kernel_name_index[kernel.shape] != kNone) continue;
      const Shape& shape = model.ShapeOf(kernel);
      const auto [entry, added] = known.try_emplace({shape.name, shape.demangled, shape.short_name},
                                                    static_cast<std::uint32_t>(known.size()));
      model.kernel_name_index[kernel.shape] = entry->second;
      if (!added) continue;
      KernelName& name = model.kernel_names.emplace_back(
          KernelName::Of(model.names[shape.name], model.names[shape.demangled]));
      if (shape.short_name != 0) name.base = model.names[shape.short_name];
    }
  }
}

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

// All but the ranges, whose times the windows may yet change.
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

// A range is written again and again while it is open.
void DropRepeatedRanges(const Model& model, Process& process) {
  const auto open = [&](const RangeEvent& range) {
    return (model.ShapeOf(range).flags & kRangeOpen) != 0;
  };
  absl::flat_hash_map<std::uint64_t, std::int64_t>
      latest;  // by id; kEndOfTime once it is closed or kept
  for (const RangeEvent& range : process.ranges) {
    if (open(range)) latest[range.id] = std::max(latest[range.id], range.end);
  }
  if (latest.empty()) return;
  for (const RangeEvent& range : process.ranges) {
    if (const auto found = latest.find(range.id); found != latest.end() && !open(range))
      found->second = kEndOfTime;
  }
  process.ranges.KeepIf([&](const RangeEvent& range) {
    if (!open(range)) return true;
    return latest[range.id] == std::max<std::int64_t>(range.end, 0) &&
           (latest[range.id] = kEndOfTime) != 0;
  });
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
    window.Add({window.sources, CoverageState::kPartial,
                "The trace has no end: the process was killed or crashed, is still running, or "
                "could not finish the file. Its last moments are missing.",
                "Let the program call Stop or exit, and check that the disk has room."});
  }
  std::stable_sort(
      process.windows.begin(), process.windows.end(),
      [](const WindowInfo& a, const WindowInfo& b) { return a.begin_ns < b.begin_ns; });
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

// "2, 5-9"
std::string ListAbsent(const std::set<int>& present, std::int64_t ranks) {
  std::string text;
  std::int64_t next = 0;
  int runs = 0;
  const auto absent_until = [&](std::int64_t end) {
    if (end <= next || ++runs > 21) return;
    absl::StrAppend(&text, text.empty() ? "" : ", ",
                    runs > 20         ? "..."
                    : end - next == 1 ? absl::StrCat(next)
                                      : absl::StrCat(next, "-", end - 1));
  };
  for (const int rank : present) {
    absent_until(rank);
    next = std::int64_t{rank} + 1;
  }
  absent_until(ranks);
  return text;
}

}  // namespace

void CheckRanks(Model& model) {
  std::set<int> present;
  std::int64_t ranks = 0;
  for (const Process& process : model.processes) {
    if (!process.info.rank) continue;
    present.insert(*process.info.rank);
    ranks =
        std::max({ranks, std::int64_t{process.info.ranks}, std::int64_t{*process.info.rank} + 1});
  }
  if (static_cast<std::int64_t>(present.size()) == ranks) return;
  // One rank's file that is named on its own was chosen, but a folder stands for the job.
  const bool chosen = present.size() == 1 && !model.whole_job;
  model.gaps.push_back({kAllSources, chosen ? CoverageState::kComplete : CoverageState::kPartial,
                        absl::StrCat("This holds ", present.size(), " of the job's ", ranks,
                                     " ranks. Missing: ", ListAbsent(present, ranks), "."),
                        chosen ? "To see the whole job, gather every rank's file in one folder."
                               : "Gather every rank's file in one folder, or name one rank's file "
                                 "to judge that rank alone."});
}

void AssembleModel(Model& model) {
  NameShapes(model);
  model.origin_ns = kEndOfTime;
  for (Process& process : model.processes) {
    PrepareWindows(process);
    Sort(model, process);
    DropRepeatedRanges(model, process);
    KeepWindows(model, process);
    // Parents before their children.
    SortRuns(process.ranges, [](const RangeEvent& a, const RangeEvent& b) {
      return std::tie(a.start, b.end, a.id) < std::tie(b.start, a.end, b.id);
    });
    process.range_index.Build(model.shapes, process.ranges, Waiters(model, process));
    process.memory.Build(model, process);
    Reconcile(model, process);
    RemarkOnFailedCalls(model, process);
    model.origin_ns = std::min(model.origin_ns, FirstTime(process));
  }
  if (model.origin_ns == kEndOfTime) model.origin_ns = 0;
  CheckRanks(model);
}

}  // namespace gpuprof::impl
