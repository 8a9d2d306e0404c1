#include "lib/analyze/call_sites.h"

#include <algorithm>
#include <map>
#include <string>
#include <tuple>
#include <vector>

#include "lib/analyze/call_finder.h"
#include "lib/analyze/failed_calls.h"
#include "lib/analyze/waits.h"
#include "lib/base/text.h"
#include "lib/report/catalog.h"
#include "lib/symbolize/library_code.h"

namespace gpuprof::impl {
namespace {

class CallSiteRows {
 public:
  CallSiteRows(ReportBuilder& report, const Process& process)
      : report_(report),
        model_(report.model),
        process_(process),
        sites_(model_, process),
        waits_(FindWaits(model_, process)),
        kinds_(model_.shapes.size()) {}

  void Write() {
    // Launches are found from their kernels, so that a filter on kernels holds.
    std::vector<bool> has_kernel(process_.calls.size());
    Selection::Tester tester(report_.selection, process_);
    CallFinder calls(process_.calls);
    for (const Event& kernel : process_.kernels) {
      const Event* call = calls.Find(kernel.correlation);
      if (call == nullptr || !model_.Does(*call, kLaunches)) continue;
      if (model_.Does(*call, kLaunchesGraph)) continue;
      has_kernel[process_.calls.IndexOf(*call)] = true;
      if (tester.Keeps(Kind::kKernel, kernel)) Add(*call, &kernel);
    }
    report_.selection.ForEach(process_, Kind::kCall, [&](const Event& call) {
      if (!IsInnerCall(process_, call) && !has_kernel[process_.calls.IndexOf(call)])
        Add(call, nullptr);
    });
    WriteRows();
  }

 private:
  struct Totals {
    std::int64_t host_ns = 0;
    std::int64_t calls = 0;
    std::int64_t stacks = 0;
  };
  struct Group {
    const Event* call;
    const Event* kernel;
    Totals totals{};
  };

  // Empty for a call that the report is not about.
  [[nodiscard]] std::string_view KindByName(const Event& call) const {
    const std::string& name = model_.NameOf(call);
    if (IsFailure(PlainCallName(name), model_.ShapeOf(call).result)) return "failed";
    if (model_.Does(call, kLaunches)) return "launch";
    if (model_.Does(call, kCopiesMemory)) return "copy";
    if (model_.Does(call, kSetsMemory)) return "memset";
    if (model_.Does(call, kPrefetches)) return "prefetch";
    if (IsAllocatingCall(PlainCallName(name))) return "allocation";
    return IsFreeingCall(PlainCallName(name)) ? "free" : "";
  }

  std::string_view KindOf(const Event& call) {
    if (!kinds_[call.shape]) kinds_[call.shape] = KindByName(call);
    const std::string_view kind = *kinds_[call.shape];
    if (waits_[process_.calls.IndexOf(call)] != Match::kYes) return kind;
    if (kind == "copy") return "blocking copy";
    return kind.empty() || kind == "memset" ? "wait" : kind;
  }

  void Add(const Event& call, const Event* kernel) {
    const std::string_view kind = KindOf(call);
    if (kind.empty()) return;
    const CodeLocation* sampled = sites_.Sampled(call, kernel);
    const CodeLocation* site = sampled != nullptr ? sampled : sites_.Inferred(call, kernel);
    const std::uint32_t kernel_name = kernel == nullptr ? kNone : model_.ShapeOf(*kernel).name;
    const auto key = std::tuple(site, call.shape, kernel_name, kind);
    Totals& totals = groups_.try_emplace(key, Group{&call, kernel}).first->second.totals;
    AddTo(totals.host_ns, call.duration());
    ++totals.calls;
    totals.stacks += sampled != nullptr ? 1 : 0;
  }

  void Explain(const CodeLocation* site) {
    if (site != nullptr) {
      report_.Note(site->problem);
      if (site->problem.empty() && site->file.empty() && !IsOffsetInLibrary(*site))
        report_.Note(
            "For file and line, compile with -g, or name the debug files' folder with --symbols.");
    } else if (process_.call_sites.empty() || !HasStacksOfAllKinds()) {
      report_.Note(
          "A blank site was not recorded. Record with gpuprof 1.2 or later, and leave "
          "GPUPROF_CALL_SITES unset.");
    } else {
      report_.Note(
          "Launches are sampled. A blank site stands for calls without a stack, which may be from "
          "any of their kernel's sites. To take all, record with --call-sites all.");
    }
  }

  [[nodiscard]] bool HasStacksOfAllKinds() const {
    return !model_.NameOf(process_.call_sites[0]).empty();
  }

  // Many stacks may pass through one line.
  void WriteRows() {
    std::map<Cells, Totals> rows;
    for (const auto& [key, group] : groups_) {
      const CodeLocation* site = std::get<const CodeLocation*>(key);
      Explain(site);
      Totals& totals = rows[{std::string(std::get<std::string_view>(key)),
                             std::string(PlainCallName(model_.NameOf(*group.call))),
                             group.kernel == nullptr ? Cell() : report_.KernelLabel(*group.kernel),
                             site == nullptr ? Cell() : site->ToString()}];
      AddTo(totals.host_ns, group.totals.host_ns);
      totals.calls += group.totals.calls;
      totals.stacks += group.totals.stacks;
    }
    for (const auto& [names, totals] : rows) {
      report_.Row(
          {{totals.host_ns, totals.calls, totals.stacks}, report_.ProcessCell(process_), names});
    }
  }

  ReportBuilder& report_;
  const Model& model_;
  const Process& process_;
  const CallSites sites_;
  const std::vector<Match> waits_;                      // by call
  std::vector<std::optional<std::string_view>> kinds_;  // by shape
  // By site, the call's shape, the kernel's name and the kind.
  std::map<std::tuple<const CodeLocation*, std::uint32_t, std::uint32_t, std::string_view>, Group>
      groups_;
};

}  // namespace

void CallSitesTable(ReportBuilder& report) {
  // Sites may be blank or alike, so the time tells the rows apart in a terminal's later panels.
  report.AddKey("Host Time", Unit::kNanoseconds)
      .Add("Num Calls", Unit::kCount)
      .Add("Stacks", Unit::kCount)
      .AddProcess()
      .Add("Kind", Unit::kText)
      .Add("Call", Unit::kText)
      .Add("Kernel", Unit::kText)
      .AddKey("Site");
  for (const Process& process : report.model.processes) CallSiteRows(report, process).Write();
  report.Sort({{"Host Time", true}});
}

}  // namespace gpuprof::impl
