
#include "lib/analyze/words.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {
namespace {

struct Idle {
  std::int64_t start, end;
  std::uint32_t device;
  Kind next_kind;
  const Event* next;                                 // the work that ended it
  std::map<std::string_view, std::int64_t> calls{};  // the time in each, over all threads
};

// The longest `count`, in order of time.
std::vector<Idle> LongestGaps(const ReportBuilder& report, const Process& process,
                              std::size_t count) {
  const auto longer = [](const Idle& a, const Idle& b) {
    return std::make_pair(a.end - a.start, b.start) > std::make_pair(b.end - b.start, a.start);
  };
  std::vector<Idle> heap;
  std::map<std::uint32_t, BusyTime> devices;
  report.selection.ForEachWork(process, [&](Kind kind, const Event& work) {
    const std::uint32_t device = report.model.ShapeOf(work).device;
    const std::int64_t idle = work.timed() ? devices[device].Add(work.start, work.end) : 0;
    if (idle == 0 || (heap.size() == count && idle <= heap.front().end - heap.front().start))
      return;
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

void FindCalls(const Model& model, const Process& process, std::vector<Idle>& gaps) {
  std::vector<std::int64_t> latest_end;
  latest_end.reserve(gaps.size());
  for (const Idle& gap : gaps)
    latest_end.push_back(std::max(gap.end, latest_end.empty() ? 0 : latest_end.back()));
  for (const Event& call : process.calls) {
    auto i = static_cast<std::size_t>(
        std::upper_bound(latest_end.begin(), latest_end.end(), call.start) - latest_end.begin());
    for (; call.timed() && i < gaps.size() && gaps[i].start < call.end; ++i) {
      const std::int64_t overlap =
          std::min(call.end, gaps[i].end) - std::max(call.start, gaps[i].start);
      if (overlap > 0) AddTo(gaps[i].calls[PlainCallName(model.NameOf(call))], overlap);
    }
  }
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
    FindCalls(model, process, gaps);
    for (const Idle& gap : gaps) {
      std::pair<std::string_view, std::int64_t> most("its own code", gap.end - gap.start);
      for (const auto& [name, ns] : gap.calls)
        most.second = std::max<std::int64_t>(0, most.second - ns);
      for (const auto& [name, ns] : gap.calls) most = ns > most.second ? std::pair(name, ns) : most;
      const std::vector<std::uint32_t> open =
          process.range_index.AtAnyThread(gap.start + (gap.end - gap.start) / 2);
      const Cell range =
          open.empty()
              ? Cell()
              : model.RangeName(
                    process.ranges[process.range_index
                                       .nodes()[*std::max_element(open.begin(), open.end())]
                                       .range]);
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
