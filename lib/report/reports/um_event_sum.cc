#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "absl/strings/str_replace.h"
#include "lib/analyze/shape_names.h"
#include "lib/report/catalog.h"
#include "lib/report/reports/first_touch.h"

namespace gpuprof::impl {
namespace {

struct Total {
  std::int64_t count = 0, bytes = 0, ns = 0;
};

}  // namespace

void UmEventSum(ReportBuilder& report) {
  report.AddKey("Event")
      .Add("Cause", Unit::kText)
      .Add("Count", Unit::kCount)
      .Add("Bytes", Unit::kBytes)
      .Add("Avg Size", Unit::kBytes)
      .Add("Total Time", Unit::kNanoseconds);
  // By counter and cause.
  auto& totals = report.Kept<std::map<std::uint32_t, std::map<std::string, Total>>>();
  report.selection.ForEach<MemoryEvent>(Kind::kUm, [&](const Process&, const MemoryEvent& event) {
    const Shape& shape = report.model.ShapeOf(event);
    Total& total = totals[shape.type][UmCauseKey(shape)];
    AddTo(total.count, shape.type == kUmGpuFault ? event.amount() : 1);
    AddTo(total.bytes, HasBytes(shape.type) ? event.amount() : 0);
    AddTo(total.ns, event.duration());
  });
  if (totals.empty() || report.in_slice()) return;

  std::vector<std::string> none;
  for (const UmType type : {kUmToDevice, kUmToHost, kUmBetweenDevices, kUmCpuFault, kUmGpuFault,
                            kUmThrashing, kUmThrottling, kUmRemoteMap}) {
    const auto add = [&](const std::string& cause, const Total& total) {
      const bool lasts = IsMigration(type) || type == kUmGpuFault || type == kUmThrottling;
      report.Row({{NameOf(UmSource(type)), cause, total.count, If(HasBytes(type), total.bytes),
                   If(HasBytes(type), total.bytes / std::max<std::int64_t>(1, total.count)),
                   If(lasts, total.ns)}});
    };
    const std::map<std::string, Total>& causes = totals[type];
    Total all;
    for (const auto& [cause, total] : causes) {
      AddTo(all.count, total.count);
      AddTo(all.bytes, total.bytes);
      AddTo(all.ns, total.ns);
    }
    if (causes.size() > 1) add("all", all);
    for (const auto& [cause, total] : causes) add(absl::StrReplaceAll(cause, {{"_", " "}}), total);
    if (causes.empty() && !Assess(report.model, Bit(UmSource(type))).lower_bound)
      none.emplace_back(NameOf(UmSource(type)));
  }
  if (!none.empty())
    report.Note(absl::StrCat("Measured as zero: ", absl::StrJoin(none, ", "), "."));
  const bool migrated = !totals[kUmToDevice].empty() || !totals[kUmToHost].empty() ||
                        !totals[kUmBetweenDevices].empty();
  const bool cpu = !totals[kUmCpuFault].empty();
  const bool gpu = !totals[kUmGpuFault].empty();
  if (!migrated && (cpu || gpu) && totals[kUmRemoteMap].empty() &&
      !Assess(report.model, kMigrations).lower_bound && !report.selection.filtered()) {
    report.Note("Nothing migrated" + BecauseOfFirstTouch(cpu, gpu));
  }
}

}  // namespace gpuprof::impl
