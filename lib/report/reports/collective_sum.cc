// Each collective's count, bytes and time, and how much of that time compute hides.

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "absl/strings/str_format.h"
#include "lib/analyze/collectives.h"
#include "lib/analyze/compute_overlap.h"
#include "lib/base/text.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {
namespace {

struct CollectiveTotals {
  std::int64_t count = 0, unsized = 0, bytes = 0;
  std::int64_t total_ns = 0, hidden_ns = 0;
  Samples times;
};

struct ProcessCollectives {
  CollectiveLog log;
  ComputeOverlap overlap;

  void Add(const Selection& selection, const Process& process, CollectiveKernels& kernels) {
    const Model& model = selection.model();
    log.Add(selection, process, kernels);
    // Compute that the filter leaves out hides communication all the same.
    for (const Event& kernel : process.kernels) {
      if (!model.part.Owns(kernel)) continue;
      if (kernels.OperationOf(kernel).empty()) {
        overlap.AddCompute(model.ShapeOf(kernel).device, kernel);
      } else {
        overlap.AddCommunication(model.ShapeOf(kernel).device, kernel);
      }
    }
  }
};

// Of the process that is being read. The others are in the table already.
struct OpenProcess {
  std::uint64_t stream_id = 0;
  ProcessCollectives collectives;
};

class CollectiveTable {
 public:
  void Add(ProcessCollectives process) {
    const std::vector<ComputeOverlap::Transfer> transfers = std::move(process.overlap).Finish();
    std::vector<ComputeOverlap::Transfer> timed;
    for (const Collective& collective : std::move(process.log).Join()) {
      CollectiveTotals& totals = by_name_[collective.name];
      if (!collective.continues) {
        ++totals.count;
        if (!collective.bytes) ++totals.unsized;
        AddTo(totals.bytes, collective.bytes.value_or(0));
      }
      if (!collective.kernel) {
        ++without_kernel_;
        continue;
      }
      const ComputeOverlap::Transfer& transfer = transfers[*collective.kernel];
      if (!transfer.timed) continue;
      timed.push_back(transfer);
      totals.times.Add(transfer.duration());
      AddTo(totals.total_ns, transfer.duration());
      AddTo(totals.hidden_ns, transfer.hidden_ns());
    }
    // Collectives that run at once count once here, unlike in the rows.
    for (const ComputeOverlap::Transfer& span : UnionOf(std::move(timed))) {
      AddTo(communication_ns_, span.duration());
      AddTo(hidden_ns_, span.hidden_ns());
    }
  }

  void Write(ReportBuilder& report) {
    report.Add("Time", Unit::kPercent).Add("Total Time", Unit::kNanoseconds);
    report.Add("Count", Unit::kCount).Add("Bytes", Unit::kBytes).AddStatistics();
    report.Add("Hidden Time", Unit::kNanoseconds).Add("Hidden", Unit::kPercent);
    report.AddKey("Collective");
    std::int64_t all_ns = 0;
    for (const auto& [name, totals] : by_name_) AddTo(all_ns, totals.total_ns);
    for (auto& [name, totals] : by_name_) {
      const bool timed = totals.times.count() > 0;
      report.Row({{If(timed, Percent(totals.total_ns, all_ns)), If(timed, totals.total_ns),
                   totals.count, If(totals.unsized == 0 && totals.count > 0, totals.bytes)},
                  StatisticsCells(totals.times.Summarize()),
                  {If(timed, totals.hidden_ns), Percent(totals.hidden_ns, totals.total_ns),
                   std::string(name)}});
    }
    report.Sort({{"Total Time", true}, {"Count", true}});
    NoteOverlap(report);
    NoteUnknowns(report);
  }

 private:
  void NoteOverlap(ReportBuilder& report) const {
    if (communication_ns_ == 0) return;
    const auto all = static_cast<double>(communication_ns_);
    const auto hidden = static_cast<double>(hidden_ns_);
    report.Note(absl::StrFormat(
        "Compute hides %.1f%% of the %s of communication, which leaves %s exposed. A collective's "
        "time includes its wait for the other ranks.",
        100 * hidden / all, HumanTime(all), HumanTime(all - hidden)));
  }

  void NoteUnknowns(ReportBuilder& report) const {
    if (without_kernel_ > 0) {
      report.Note(absl::StrCat("The trace has no kernel, and so no time, for ",
                               Counted(without_kernel_, "call"),
                               ". That is normal in a group of one rank."));
    }
    bool any_unsized = false;
    for (const auto& [name, totals] : by_name_) {
      any_unsized = any_unsized || totals.unsized > 0;
      if (totals.unsized == 0 || totals.unsized == totals.count) continue;
      report.Note(absl::StrCat(std::string(name), " has a size for ",
                               WithCommas(totals.count - totals.unsized), " of ",
                               WithCommas(totals.count), ", which come to ",
                               HumanBytes(static_cast<double>(totals.bytes)), "."));
    }
    if (any_unsized) {
      report.Note(
          "Bytes are blank where a size is not in the trace. Outside graphs, sizes come with "
          "`gpuprof run`, torch.profiler's record_shapes=True, or nsys export's --include-json.");
    }
  }

  std::map<std::string_view, CollectiveTotals> by_name_;
  std::uint64_t without_kernel_ = 0;
  std::int64_t communication_ns_ = 0;
  std::int64_t hidden_ns_ = 0;
};

}  // namespace

void CollectiveSum(ReportBuilder& report) {
  auto& table = report.Kept<CollectiveTable>();
  auto& open = report.Kept<OpenProcess>();
  CollectiveKernels kernels(report.model);
  for (const Process& process : report.model.processes) {
    if (std::exchange(open.stream_id, process.stream_id) != process.stream_id)
      table.Add(std::exchange(open.collectives, {}));
    open.collectives.Add(report.selection, process, kernels);
  }
  if (report.in_slice()) return;
  table.Add(std::exchange(open.collectives, {}));
  table.Write(report);
}

}  // namespace gpuprof::impl
