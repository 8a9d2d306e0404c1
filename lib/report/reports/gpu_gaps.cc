// The longest times that a GPU had no work, and what the host was doing.

#include "lib/analyze/shape_names.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {
namespace {

struct Idle {
  std::int64_t start, end;
  std::uint32_t device;
  Kind next_kind;
  const Event* next;                  // the work that ended it
  std::vector<const Event*> calls{};  // that overlap it
};

// The longest `count` that selected work ended, in order of time.
std::vector<Idle> LongestGaps(const ReportBuilder& report, const Process& process,
                              std::size_t count) {
  const auto longer = [](const Idle& a, const Idle& b) {
    return std::make_pair(a.end - a.start, b.start) > std::make_pair(b.end - b.start, a.start);
  };
  std::vector<Idle> heap;
  std::map<std::uint32_t, BusyTime> devices;
  report.selection.ForAllWork(process, [&](Kind kind, const Event& work, bool selected) {
    const std::uint32_t device = report.model.ShapeOf(work).device;
    const std::int64_t idle = work.timed() ? devices[device].Add(work.start, work.end) : 0;
    if (idle == 0 || !selected) return;
    const bool full = heap.size() == count;
    if (full && idle <= heap.front().end - heap.front().start) return;
    heap.push_back({work.start - idle, work.start, device, kind, &work});
    std::push_heap(heap.begin(), heap.end(), longer);
    if (heap.size() <= count) return;
    std::pop_heap(heap.begin(), heap.end(), longer);
    heap.pop_back();
  });
  std::sort(heap.begin(), heap.end(),
            [](const Idle& a, const Idle& b) { return a.start < b.start; });
  return heap;
}

void FindCalls(const Process& process, std::vector<Idle>& gaps) {
  std::vector<std::int64_t> latest_end;
  latest_end.reserve(gaps.size());
  for (const Idle& gap : gaps)
    latest_end.push_back(std::max(gap.end, latest_end.empty() ? 0 : latest_end.back()));
  for (const Event& call : process.calls) {
    auto i = static_cast<std::size_t>(
        std::upper_bound(latest_end.begin(), latest_end.end(), call.start) - latest_end.begin());
    for (; call.timed() && i < gaps.size() && gaps[i].start < call.end; ++i) {
      if (call.start < gaps[i].end) gaps[i].calls.push_back(&call);
    }
  }
}

// Time counts once, however many threads or nested calls shared it.
std::pair<std::string_view, std::int64_t> MainActivity(const Model& model, Idle& gap) {
  std::sort(gap.calls.begin(), gap.calls.end(),
            [](const Event* a, const Event* b) { return a->start < b->start; });
  BusyTime in_any;
  std::map<std::string_view, BusyTime> in_each;
  for (const Event* call : gap.calls) {
    for (BusyTime* time : {&in_any, &in_each[PlainCallName(model.NameOf(*call))]})
      time->Add(std::max(call->start, gap.start), std::min(call->end, gap.end));
  }
  std::pair<std::string_view, std::int64_t> most("its own code",
                                                 gap.end - gap.start - in_any.busy());
  for (const auto& [name, time] : in_each) {
    if (time.busy() > most.second) most = {name, time.busy()};
  }
  return most;
}

// Of the ranges that were open on any thread, the one that began last.
Cell LatestRangeAt(const Model& model, const Process& process, std::int64_t time) {
  const std::vector<std::uint32_t> open = process.range_index.AtAnyThread(time);
  if (open.empty()) return {};
  const std::uint32_t node = *std::max_element(open.begin(), open.end());
  return model.RangeName(process.ranges[process.range_index.nodes()[node].range]);
}

}  // namespace

void GpuGaps(ReportBuilder& report) {
  const Model& model = report.model;
  report.Add("Duration", Unit::kNanoseconds)
      .AddKey("Start", Unit::kNanoseconds)
      .AddProcess()
      .Add("Device", Unit::kId);
  report.Add("Host Was In", Unit::kText)
      .Add("For", Unit::kNanoseconds)
      .Add("Range", Unit::kText)
      .Add("Next Work", Unit::kText);
  for (const Process& process : model.processes) {
    // One more than is shown, so that the table can say that there are more.
    std::vector<Idle> gaps = LongestGaps(
        report, process,
        report.args.rows < 0 ? SIZE_MAX : static_cast<std::size_t>(report.args.rows) + 1);
    FindCalls(process, gaps);
    for (Idle& gap : gaps) {
      const auto most = MainActivity(model, gap);
      const Cell range = LatestRangeAt(model, process, gap.start + (gap.end - gap.start) / 2);
      const bool calls = report.Known(Bit(Source::kApiCalls));
      report.Row({{gap.end - gap.start, gap.start - model.origin_ns},
                  report.ProcessCell(process),
                  {gap.device, If(calls, std::string(most.first)), If(calls, most.second), range,
                   gap.next_kind == Kind::kKernel
                       ? report.KernelLabel(*gap.next)
                       : OperationName(gap.next_kind, model.ShapeOf(*gap.next))}});
    }
  }
  report.Sort({{"Duration", true}});
}

}  // namespace gpuprof::impl
