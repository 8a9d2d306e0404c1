// How busy each device, and each rank, kept its GPU.

#include <deque>

#include "absl/strings/str_cat.h"
#include "lib/analyze/unseen_time.h"
#include "lib/base/text.h"
#include "lib/report/catalog.h"
#include "lib/report/gpu_processes.h"

namespace gpuprof::impl {
namespace {

struct Load {
  explicit Load(const UnseenTime& unseen) : time(unseen) {}

  std::int64_t kernels = 0, operations = 0, summed_ns = 0;
  SeenBusyTime time;

  void Add(Kind kind, const Event& work) {
    ++operations;
    if (kind == Kind::kKernel) ++kernels;
    AddTo(summed_ns, work.duration());
    if (work.timed()) time.Add(work.start, work.end);
  }
};

}  // namespace

void GpuBusy(ReportBuilder& report) {
  report.AddKey("Device").AddProcess().Add("Operations", Unit::kCount);
  for (const char* name : {"Summed Time", "Busy Time", "Idle Time", "First to Last"})
    report.Add(name, Unit::kNanoseconds);
  report.Add("Busy", Unit::kPercent);
  const internal::Criteria& filter = report.selection.criteria();
  if (filter.kernel || filter.stream || !filter.in.empty() || !filter.during.empty())
    report.Note("Work that the filter left out counts as idle time here.");
  for (const Process& process : report.model.processes) {
    const UnseenTime unseen(process);
    std::map<std::uint32_t, Load> by_device;
    report.selection.ForEachWork(process, [&](Kind kind, const Event& work) {
      by_device.try_emplace(report.model.ShapeOf(work).device, unseen)
          .first->second.Add(kind, work);
    });
    for (const auto& [id, load] : by_device) {
      if (load.time.skipped() > 0)
        report.Note("The time from one window's last work to the next one's first is left out.");
      const DeviceInfo* device = process.Device(id);
      report.Row(
          {{absl::StrCat(device != nullptr ? device->name : "GPU", " (", id, ")")},
           report.ProcessCell(process),
           {load.operations, load.summed_ns, load.time.busy(), load.time.span() - load.time.busy(),
            load.time.span(), Percent(load.time.busy(), load.time.span())}});
    }
  }
}

void RankSum(ReportBuilder& report) {
  report.Add("Rank", Unit::kId)
      .Add("Host", Unit::kText)
      .AddKey("PID", Unit::kId)
      .Add("Coverage", Unit::kText)
      .Add("Kernels", Unit::kCount);
  for (const char* name : {"Summed Time", "Busy Time", "First to Last"})
    report.Add(name, Unit::kNanoseconds);
  report.Add("Busy vs Median", Unit::kPercent);

  std::vector<std::pair<const Process*, Load>> loads;
  std::deque<UnseenTime> unseen;
  Samples complete;
  for (const Process* process : GpuProcessesOf(report.model)) {
    Load& load = loads.emplace_back(process, Load(unseen.emplace_back(*process))).second;
    report.selection.ForEachWork(*process,
                                 [&](Kind kind, const Event& work) { load.Add(kind, work); });
    // A rank that was cut short would only look fast.
    const bool whole = StateOf(*process, kGpuWork) == CoverageState::kComplete;
    if (whole && (load.operations > 0 || process->info.rank)) complete.Add(load.time.busy());
  }
  const Statistics busy = complete.Summarize().value_or(Statistics{});
  const Process* worst = nullptr;
  for (const auto& [process, load] : loads) {
    const CoverageState state = StateOf(*process, kGpuWork);
    const bool known = state <= CoverageState::kPartial;
    const bool whole = state == CoverageState::kComplete;
    if (whole && worst == nullptr && load.time.busy() == busy.max) worst = process;
    report.Row(
        {{process->info.rank ? Cell(*process->info.rank) : Cell(), process->info.host,
          process->info.pid, NameOf(state), If(known, load.kernels), If(known, load.summed_ns),
          If(known, load.time.busy()), If(known, load.time.span()),
          If(whole, Percent(static_cast<double>(load.time.busy()), busy.median))}});
  }
  report.Sort({{"Busy Time", true}});
  if (complete.count() < 2 || worst == nullptr) return;
  report.Note(absl::StrCat(
      "The skew in GPU busy time is ", HumanTime(static_cast<double>(busy.max - busy.min)),
      ", from ", HumanTime(static_cast<double>(busy.min)), " to ",
      HumanTime(static_cast<double>(busy.max)), " around a median of ", HumanTime(busy.median),
      ". The worst is ", worst->Label(), worst->info.host.empty() ? "" : " on ",
      Printable(worst->info.host), "."));
}

}  // namespace gpuprof::impl
