// The longest times that a GPU had no work, and what the host was doing.

#include <algorithm>
#include <deque>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "lib/analyze/call_sites.h"
#include "lib/analyze/shape_names.h"
#include "lib/analyze/unseen_time.h"
#include "lib/report/catalog.h"
#include "lib/report/gap_causes.h"

namespace gpuprof::impl {
namespace {

// The longest `count` that selected work ended, in order of time.
std::vector<DeviceGap> LongestGaps(const ReportBuilder& report, const Process& process,
                                   std::size_t count) {
  const auto longer = [](const DeviceGap& a, const DeviceGap& b) {
    return std::make_pair(a.duration(), b.start) > std::make_pair(b.duration(), a.start);
  };
  struct DeviceWork {
    SeenBusyTime busy;
    const Event* last = nullptr;
    std::map<std::uint32_t, const Event*> last_by_stream{};
  };
  const UnseenTime unseen(process);
  std::vector<DeviceGap> heap;
  std::map<std::uint32_t, DeviceWork> devices;
  report.selection.ForAllWork(process, [&](Kind kind, const Event& work, bool selected) {
    if (!work.timed()) return;
    const Shape& shape = report.model.ShapeOf(work);
    DeviceWork& device =
        devices.try_emplace(shape.device, DeviceWork{SeenBusyTime(unseen)}).first->second;
    const std::int64_t idle = device.busy.Add(work.start, work.end);
    const Event* on_device = std::exchange(device.last, &work);
    const Event* on_stream = std::exchange(device.last_by_stream[shape.stream], &work);
    if (idle == 0 || !selected) return;
    const bool full = heap.size() == count;
    if (full && idle <= heap.front().duration()) return;
    heap.push_back({work.start - idle, work.start, shape.device, kind, &work,
                    on_stream != nullptr ? on_stream : on_device});
    std::push_heap(heap.begin(), heap.end(), longer);
    if (heap.size() <= count) return;
    std::pop_heap(heap.begin(), heap.end(), longer);
    heap.pop_back();
  });
  std::sort(heap.begin(), heap.end(),
            [](const DeviceGap& a, const DeviceGap& b) { return a.start < b.start; });
  return heap;
}

// Lists in each gap's `list` the calls that overlap it.
void ListCallsInGaps(const Array<Event>& calls, std::vector<const Event*> DeviceGap::*list,
                     std::vector<DeviceGap>& gaps) {
  std::vector<std::int64_t> latest_end;
  latest_end.reserve(gaps.size());
  for (const DeviceGap& gap : gaps)
    latest_end.push_back(std::max(gap.end, latest_end.empty() ? 0 : latest_end.back()));
  for (const Event& call : calls) {
    auto i = static_cast<std::size_t>(
        std::upper_bound(latest_end.begin(), latest_end.end(), call.start) - latest_end.begin());
    for (; call.timed() && i < gaps.size() && gaps[i].start < call.end; ++i) {
      if (call.start < gaps[i].end) (gaps[i].*list).push_back(&call);
    }
  }
  for (DeviceGap& gap : gaps) {
    std::sort((gap.*list).begin(), (gap.*list).end(),
              [](const Event* a, const Event* b) { return a->start < b->start; });
  }
}

// Of the ranges that were open on any thread, the one that began last.
Cell LatestRangeAt(const Model& model, const Process& process, std::int64_t time) {
  const std::uint32_t node = process.range_index.LatestAt(time).node;
  if (node == kNone) return {};
  return model.RangeName(process.ranges[process.range_index.nodes()[node].range]);
}

// Queue, Queued For, Cause, OS Call, OS Call For and Location.
Cells StoryCells(const GapStory& story, const CallSites& sites) {
  const bool launched = story.launch != nullptr;
  const bool os_call = !story.os_call.name.empty();
  const std::optional<CodeLocation> site = launched ? sites.Of(*story.launch) : std::nullopt;
  return {If(launched, story.mostly_queued ? "queued and waiting" : "nothing was queued"),
          If(launched, story.queued_ns),
          If(launched, story.cause),
          If(os_call, std::string(story.os_call.name)),
          If(os_call, story.os_call.ns),
          site ? Cell(site->ToString()) : Cell()};
}

// Far smaller than its row.
struct ToldGap {
  const Process* process;
  std::int64_t start, duration;
  std::uint32_t device;
  Kind next_kind;
  const Event* next;
  GapStory story;
};

// The longest first.
std::deque<ToldGap> TellGaps(const ReportBuilder& report) {
  // One more than is shown, so that the table can say that there are more.
  const std::size_t count =
      report.args.rows < 0 ? SIZE_MAX : static_cast<std::size_t>(report.args.rows) + 1;
  std::deque<ToldGap> told;
  for (const Process& process : report.model.processes) {
    std::vector<DeviceGap> gaps = LongestGaps(report, process, count);
    ListCallsInGaps(process.calls, &DeviceGap::calls, gaps);
    ListCallsInGaps(process.Of(Kind::kOsCall), &DeviceGap::os_calls, gaps);
    GapTeller teller(report.model, process);
    for (const DeviceGap& gap : gaps) {
      told.push_back({&process, gap.start, gap.duration(), gap.device, gap.next_kind, gap.next,
                      teller.Tell(gap)});
    }
  }
  std::sort(told.begin(), told.end(), [](const ToldGap& a, const ToldGap& b) {
    if (a.duration != b.duration) return a.duration > b.duration;
    if (a.start != b.start) return a.start < b.start;
    return std::pair(a.process->Label(), a.device) < std::pair(b.process->Label(), b.device);
  });
  return told;
}

Cells GapRow(const ReportBuilder& report, const ToldGap& gap, const CallSites& sites) {
  const Model& model = report.model;
  const bool calls = report.Known(Bit(Source::kApiCalls));
  return Joined(
      {{gap.duration, gap.start - model.origin_ns},
       report.ProcessCell(*gap.process),
       {gap.device, If(calls, std::string(gap.story.host.name)), If(calls, gap.story.host.ns),
        LatestRangeAt(model, *gap.process, gap.start + gap.duration / 2),
        gap.next_kind == Kind::kKernel ? report.KernelLabel(*gap.next)
                                       : OperationName(gap.next_kind, model.ShapeOf(*gap.next))},
       StoryCells(gap.story, sites)});
}

}  // namespace

void GpuGaps(ReportBuilder& report) {
  report.Add("Duration", Unit::kNanoseconds)
      .AddKey("Start", Unit::kNanoseconds)
      .AddProcess()
      .Add("Device", Unit::kId);
  report.Add("Host Was In", Unit::kText)
      .Add("For", Unit::kNanoseconds)
      .Add("Range", Unit::kText)
      .Add("Next Work", Unit::kText);
  report.Add("Queue", Unit::kText)
      .Add("Queued For", Unit::kNanoseconds)
      .Add("Cause", Unit::kText)
      .Add("OS Call", Unit::kText)
      .Add("OS Call For", Unit::kNanoseconds)
      .Add("Location", Unit::kText);
  std::deque<ToldGap> gaps = TellGaps(report);
  const bool host_code_unexplained = std::any_of(gaps.begin(), gaps.end(), [](const ToldGap& gap) {
    return gap.story.cause == kHostCodeCause;
  });
  if (host_code_unexplained && !report.Known(Bit(Source::kOsCalls)))
    report.Note(
        "OS calls were not recorded, and count as host code. `gpuprof run --osrt` names them.");
  const auto sites = std::make_shared<std::map<const Process*, CallSites>>();
  report.Stream([&report, sites, gaps = std::move(gaps)](RowVisitor visit) {
    for (const ToldGap& gap : gaps) {
      const auto entry = sites->try_emplace(gap.process, report.model, *gap.process).first;
      if (!visit(GapRow(report, gap, entry->second))) return;
    }
  });
}

}  // namespace gpuprof::impl
