// A trace window by window: what each one saw and cost, and how each kernel's time drifts.

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "lib/analyze/call_finder.h"
#include "lib/analyze/intervals.h"
#include "lib/analyze/sampling.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {
namespace {

// Calls fn(window, kind, work) for the selected work, with the index of the window that launched
// it.
template <class F>
void ForEachWorkByWindow(const Selection& selection, const Process& process, F fn) {
  const std::vector<WindowInfo>& windows = process.windows;
  CallFinder calls(process.calls);
  selection.ForEachWork(process, [&](Kind kind, const Event& work) {
    const Event* call = calls.Find(work.correlation);
    const std::int64_t launched = call != nullptr ? call->midpoint() : work.start;
    const auto later =
        std::partition_point(windows.begin() + 1, windows.end(),
                             [&](const WindowInfo& window) { return window.begin_ns <= launched; });
    fn(static_cast<std::size_t>(later - windows.begin() - 1), kind, work);
  });
}

// Window and Start.
Cells PlaceOfWindow(const Model& model, const Process& process, std::size_t index) {
  const std::int64_t begin_ns = process.windows[index].begin_ns;
  return {static_cast<std::int64_t>(index + 1), If(begin_ns != 0, begin_ns - model.origin_ns)};
}

struct WindowLoad {
  std::int64_t kernels = 0;
  BusyTime time;
};

struct WindowLoads {
  std::map<std::uint64_t, std::vector<WindowLoad>> by_stream;
};

// Attach, Detach and Afterwards.
Cells StallCells(const WindowInfo& window) {
  if (!window.sampled) return Cells(3);
  const SampledInfo& sampled = *window.sampled;
  const bool tried = sampled.detach_ns > 0;
  return {If(sampled.attach_ns > 0, sampled.attach_ns), If(tried, sampled.detach_ns),
          If(tried, sampled.stayed_attached ? "attached" : "detached")};
}

// One kernel in one process.
struct KernelHistory {
  std::int64_t total_ns = 0;
  std::map<std::size_t, Samples> by_window;
};

struct KernelHistories {
  std::map<std::uint64_t, std::map<std::string, KernelHistory>> by_stream;
};

void AddHistoryRows(ReportBuilder& report, const Process& process, const std::string& name,
                    KernelHistory& history) {
  std::optional<double> first_median;
  for (auto& [window, samples] : history.by_window) {
    const std::optional<Statistics> stats = samples.Summarize();
    Cells times(5);
    if (stats) {
      if (!first_median) first_median = stats->median;
      times = {stats->total, stats->median, stats->min, stats->max,
               Percent(stats->median, *first_median)};
    }
    report.Row({PlaceOfWindow(report.model, process, window),
                report.ProcessCell(process),
                {samples.count()},
                times,
                {name}});
  }
}

}  // namespace

void WindowSum(ReportBuilder& report) {
  report.AddKey("Window", Unit::kId)
      .Add("Start", Unit::kNanoseconds)
      .AddProcess()
      .Add("Duration", Unit::kNanoseconds)
      .Add("Kernels", Unit::kCount)
      .Add("Busy Time", Unit::kNanoseconds)
      .Add("Attach", Unit::kNanoseconds)
      .Add("Detach", Unit::kNanoseconds)
      .Add("Afterwards", Unit::kText);
  report.presentation.readable_times = true;
  if (!report.in_slice() && !report.Known(kGpuWork)) return;
  for (const Process& process : report.model.processes) {
    std::vector<WindowLoad>& loads = report.Kept<WindowLoads>().by_stream[process.stream_id];
    loads.resize(process.windows.size());
    ForEachWorkByWindow(report.selection, process,
                        [&](std::size_t window, Kind kind, const Event& work) {
                          if (kind == Kind::kKernel) ++loads[window].kernels;
                          if (work.timed()) loads[window].time.Add(work.start, work.end);
                        });
    if (report.in_slice()) return;
    for (std::size_t i = 0; i < loads.size(); ++i) {
      const WindowInfo& window = process.windows[i];
      const bool traced = (window.sources & Bit(Source::kKernels)) != 0;
      const bool has_edges = window.closed && window.begin_ns != 0;
      report.Row({PlaceOfWindow(report.model, process, i),
                  report.ProcessCell(process),
                  {If(has_edges, window.end_ns - window.begin_ns), If(traced, loads[i].kernels),
                   If(traced, loads[i].time.busy())},
                  StallCells(window)});
    }
  }
  report.Note(StallNote(report.model));
}

void KernWindowSum(ReportBuilder& report) {
  report.AddKey("Window", Unit::kId)
      .Add("Start", Unit::kNanoseconds)
      .AddProcess()
      .Add("Instances", Unit::kCount);
  for (const char* name : {"Total Time", "Med", "Min", "Max"}) report.Add(name, Unit::kNanoseconds);
  report.Add("Med vs First", Unit::kPercent).AddKey("Name");
  report.presentation.readable_times = true;
  for (const Process& process : report.model.processes) {
    auto& by_name = report.Kept<KernelHistories>().by_stream[process.stream_id];
    std::vector<KernelHistory*> by_shape(report.model.shapes.size());
    std::set<Samples*> grown;
    ForEachWorkByWindow(report.selection, process,
                        [&](std::size_t window, Kind kind, const Event& work) {
                          if (kind != Kind::kKernel) return;
                          KernelHistory*& history = by_shape[work.shape];
                          if (history == nullptr) history = &by_name[report.KernelLabel(work)];
                          AddTo(history->total_ns, work.duration());
                          Samples& times = history->by_window[window];
                          times.AddDuration(work);
                          if (report.in_slice()) grown.insert(&times);
                        });
    for (Samples* times : grown) times->Compact();
    if (report.in_slice()) return;
    std::vector<std::pair<const std::string, KernelHistory>*> longest_first;
    longest_first.reserve(by_name.size());
    for (auto& entry : by_name) longest_first.push_back(&entry);
    std::stable_sort(longest_first.begin(), longest_first.end(), [](const auto* a, const auto* b) {
      return a->second.total_ns > b->second.total_ns;
    });
    for (auto* entry : longest_first) AddHistoryRows(report, process, entry->first, entry->second);
  }
}

}  // namespace gpuprof::impl
