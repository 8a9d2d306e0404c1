#include <tuple>

#include "lib/report/catalog.h"
#include "lib/report/kernel_labels.h"
#include "lib/report/nsys_names.h"

namespace gpuprof::impl {
namespace {

struct Times {
  Samples total, call, queue, kernel;
};

}  // namespace

void CudaKernExecSum(ReportBuilder& report) {
  const Model& model = report.model;
  report.Add("PID", Unit::kId)
      .Add("TID", Unit::kId)
      .Add("DevId", Unit::kId)
      .Add("Count", Unit::kCount)
      .Add("QCount", Unit::kCount);
  report.AddStatistics("T")
      .AddStatistics("A")
      .AddStatistics("Q")
      .AddStatistics("K")
      .Add("API Name", Unit::kText)
      .AddKey("Kernel Name");

  // By process, thread, device, call and kernel.
  using Key = std::tuple<std::uint32_t, std::uint32_t, std::uint32_t, std::string, std::string>;
  auto& groups = report.Kept<std::map<Key, Times>>();
  for (const Process& process : model.processes) {
    CallFinder calls(process.calls);
    KernelLabels label(report, process);
    std::map<std::pair<std::uint32_t, std::uint32_t>, Times*> by_shapes;
    report.selection.ForEach(process, Kind::kKernel, [&](const Event& kernel) {
      const Event* call = calls.Find(kernel.correlation);
      if (call == nullptr) return;
      Times*& times = by_shapes[{call->shape, kernel.shape}];
      if (times == nullptr || report.args.range_prefix) {
        times = &groups[{process.info.pid, model.ShapeOf(*call).thread,
                         model.ShapeOf(kernel).device, model.NameOf(*call), label(kernel)}];
      }
      times->call.AddDuration(*call);
      times->kernel.AddDuration(kernel);
      if (!call->timed() || !kernel.timed()) return;
      times->total.Add(std::max(call->end, kernel.end) - call->start);
      if (kernel.start >= call->end) times->queue.Add(kernel.start - call->end);
    });
  }
  for (auto& [key, times] : groups) {
    if (report.in_slice()) {
      for (Samples* samples : {&times.total, &times.call, &times.queue, &times.kernel})
        samples->Compact();
      continue;
    }
    const auto& [pid, thread, device, call, kernel] = key;
    Cells queue = StatisticsCells(times.queue.Summarize());
    if (times.queue.count() == 0) queue.back() = 0.0;  // as nsys has it
    report.Row({{pid, thread, device, times.kernel.count(), times.queue.count()},
                StatisticsCells(times.total.Summarize()),
                StatisticsCells(times.call.Summarize()),
                queue,
                StatisticsCells(times.kernel.Summarize()),
                {NsysCallName(call), kernel}});
  }
  report.Sort({{"TAvg", true}});
}

}  // namespace gpuprof::impl
