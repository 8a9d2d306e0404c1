// Each collective's count, bytes and time, and how much of that time compute hides.

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/analyze/collectives.h"
#include "lib/analyze/cover.h"
#include "lib/base/text.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {
namespace {

struct CollectiveTotals {
  std::int64_t count = 0, unsized = 0, bytes = 0;
  std::int64_t total_ns = 0, hidden_ns = 0;
  Samples times;
};

class CollectiveTable {
 public:
  explicit CollectiveTable(ReportBuilder& report) : report_(report), kernels_(report.model) {}

  void Add(const Process& process) {
    const std::vector<Collective> collectives = CollectivesOf(report_.selection, process, kernels_);
    if (collectives.empty()) return;
    std::map<std::uint32_t, Cover> compute = ComputeByDevice(process);
    std::vector<const Event*> timed;
    for (const Collective& collective : collectives) {
      CollectiveTotals& totals = by_name_[collective.name];
      if (!collective.continues) {
        ++totals.count;
        if (!collective.bytes) ++totals.unsized;
        AddTo(totals.bytes, collective.bytes.value_or(0));
      }
      if (collective.kernel == nullptr) ++without_kernel_;
      if (collective.kernel == nullptr || !collective.kernel->timed()) continue;
      const Event& kernel = *timed.emplace_back(collective.kernel);
      totals.times.Add(kernel.duration());
      AddTo(totals.total_ns, kernel.duration());
      AddTo(totals.hidden_ns, compute[DeviceOf(kernel)].Within({kernel.start, kernel.end}));
    }
    AddUnion(std::move(timed), compute);
  }

  void Write() {
    report_.Add("Time", Unit::kPercent).Add("Total Time", Unit::kNanoseconds);
    report_.Add("Count", Unit::kCount).Add("Bytes", Unit::kBytes).AddStatistics();
    report_.Add("Hidden Time", Unit::kNanoseconds).Add("Hidden", Unit::kPercent);
    report_.AddKey("Collective");
    std::int64_t all_ns = 0;
    for (const auto& [name, totals] : by_name_) AddTo(all_ns, totals.total_ns);
    for (auto& [name, totals] : by_name_) {
      const bool timed = totals.times.count() > 0;
      report_.Row({{If(timed, Percent(totals.total_ns, all_ns)), If(timed, totals.total_ns),
                    totals.count, If(totals.unsized == 0 && totals.count > 0, totals.bytes)},
                   StatisticsCells(totals.times.Summarize()),
                   {If(timed, totals.hidden_ns), Percent(totals.hidden_ns, totals.total_ns),
                    std::string(name)}});
    }
    report_.Sort({{"Total Time", true}, {"Count", true}});
    NoteOverlap();
    NoteUnknowns();
  }

 private:
  [[nodiscard]] std::uint32_t DeviceOf(const Event& kernel) const {
    return report_.model.ShapeOf(kernel).device;
  }

  // Compute that the filter leaves out hides communication all the same.
  std::map<std::uint32_t, Cover> ComputeByDevice(const Process& process) {
    std::map<std::uint32_t, Cover> compute;
    for (const Event& kernel : process.kernels) {
      if (kernel.timed() && kernels_.OperationOf(kernel).empty())
        compute[DeviceOf(kernel)].Add(kernel.start, kernel.end);
    }
    return compute;
  }

  // Collectives that run at once count once here, unlike in the rows.
  void AddUnion(std::vector<const Event*> timed, std::map<std::uint32_t, Cover>& compute) {
    std::sort(timed.begin(), timed.end(),
              [](const Event* a, const Event* b) { return a->start < b->start; });
    std::map<std::uint32_t, Cover> communication;
    for (const Event* kernel : timed)
      communication[DeviceOf(*kernel)].Add(kernel->start, kernel->end);
    for (const auto& [device, cover] : communication) {
      for (const Cover::Span& span : cover.spans()) {
        AddTo(communication_ns_, span.length());
        AddTo(hidden_ns_, compute[device].Within(span));
      }
    }
  }

  void NoteOverlap() {
    if (communication_ns_ == 0) return;
    const auto all = static_cast<double>(communication_ns_);
    const auto hidden = static_cast<double>(hidden_ns_);
    report_.Note(absl::StrFormat(
        "Compute hides %.1f%% of the %s of communication, which leaves %s exposed. A collective's "
        "time includes its wait for the other ranks.",
        100 * hidden / all, HumanTime(all), HumanTime(all - hidden)));
  }

  void NoteUnknowns() {
    if (without_kernel_ > 0) {
      report_.Note(absl::StrCat("The trace has no kernel, and so no time, for ",
                                Counted(without_kernel_, "call"),
                                ". That is normal in a group of one rank."));
    }
    bool any_unsized = false;
    for (const auto& [name, totals] : by_name_) {
      any_unsized = any_unsized || totals.unsized > 0;
      if (totals.unsized == 0 || totals.unsized == totals.count) continue;
      report_.Note(absl::StrCat(std::string(name), " has a size for ",
                                WithCommas(totals.count - totals.unsized), " of ",
                                WithCommas(totals.count), ", which come to ",
                                HumanBytes(static_cast<double>(totals.bytes)), "."));
    }
    if (any_unsized) {
      report_.Note(
          "Bytes are blank where a size is not in the trace. Outside graphs, sizes come with "
          "`gpuprof run`, torch.profiler's record_shapes=True, or nsys export's --include-json.");
    }
  }

  ReportBuilder& report_;
  CollectiveKernels kernels_;
  std::map<std::string_view, CollectiveTotals> by_name_;
  std::uint64_t without_kernel_ = 0;
  std::int64_t communication_ns_ = 0;
  std::int64_t hidden_ns_ = 0;
};

}  // namespace

void CollectiveSum(ReportBuilder& report) {
  CollectiveTable table(report);
  for (const Process& process : report.model.processes) table.Add(process);
  table.Write();
}

}  // namespace gpuprof::impl
