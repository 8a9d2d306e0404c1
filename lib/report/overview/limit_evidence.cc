#include "lib/report/overview/limit_evidence.h"

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <map>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/container/flat_hash_map.h"
#include "absl/strings/ascii.h"
#include "absl/strings/str_cat.h"
#include "absl/strings/str_join.h"
#include "lib/analyze/batches.h"
#include "lib/analyze/shape_names.h"
#include "lib/report/cell_text.h"
#include "lib/report/idle_time.h"
#include "lib/report/overview/wording.h"

namespace gpuprof::impl {
namespace {

struct NamedTotal {
  std::string name;
  std::int64_t count = 0, ns = 0, bytes = 0;
};

// Adds up by shape, which is quick, and names the shapes afterwards.
class TotalsByName {
 public:
  void Add(const Event& event, std::int64_t ns, std::int64_t count = 1, std::int64_t bytes = 0) {
    NamedTotal& total = by_shape_[event.shape];
    AddTo(total.count, count);
    AddTo(total.ns, ns);
    AddTo(total.bytes, bytes);
  }

  // The longest first. name_of(event) may look at the event's shape alone.
  template <class F>
  [[nodiscard]] std::vector<NamedTotal> Ranked(F name_of) const {
    std::map<std::string, NamedTotal> by_name;
    for (const auto& [shape, part] : by_shape_) {
      NamedTotal& total = by_name[name_of(Event{0, 0, 0, shape})];
      AddTo(total.count, part.count);
      AddTo(total.ns, part.ns);
      AddTo(total.bytes, part.bytes);
    }
    std::vector<NamedTotal> ranked;
    ranked.reserve(by_name.size());
    for (const auto& [name, total] : by_name)
      ranked.push_back({Printable(name), total.count, total.ns, total.bytes});
    std::stable_sort(ranked.begin(), ranked.end(),
                     [](const NamedTotal& a, const NamedTotal& b) { return a.ns > b.ns; });
    return ranked;
  }

 private:
  absl::flat_hash_map<std::uint32_t, NamedTotal> by_shape_;
};

class PartInspector {
 public:
  PartInspector(const Selection& devices, const Process& process, const RunPart& part)
      : devices_(devices), model_(devices.model()), process_(process), part_(part) {}

  [[nodiscard]] std::string Kernels() const {
    const std::vector<NamedTotal> kernels = KernelTotals();
    if (kernels.empty()) return "";
    const NamedTotal& top = kernels.front();
    if (kernels.size() == 1) return absl::StrCat("There is only one kernel: ", top.name, ".");
    return absl::StrCat(top.name, " takes the most, ", ShareText(top.ns, Sum(kernels).ns),
                        " of the kernels' time.");
  }

  [[nodiscard]] std::string Copies() const {
    std::vector<NamedTotal> all = CopyTotals(Kind::kCopy);
    for (NamedTotal& memsets : CopyTotals(Kind::kMemset)) all.push_back(std::move(memsets));
    const std::int64_t least_ns = Sum(all).ns / 5;
    std::vector<std::string> texts;
    for (const NamedTotal& total : all) {
      if (total.ns < least_ns || total.bytes == 0) continue;
      const auto bytes = static_cast<double>(total.bytes);
      texts.push_back(absl::StrCat(CountText(total.count, total.name.c_str()), " (",
                                   HumanBytes(bytes), ") at ",
                                   HumanRate(bytes * 1e9 / static_cast<double>(total.ns))));
    }
    return texts.empty() ? "" : absl::StrCat("Mostly ", absl::StrJoin(texts, ", and "), ".");
  }

  [[nodiscard]] std::string Migrations() const {
    std::int64_t to_device = 0, to_host = 0;
    devices_.ForEach<MemoryEvent>(process_, Kind::kUm, [&](const MemoryEvent& event) {
      const std::uint32_t type = model_.ShapeOf(event).type;
      if (IsMigration(type) && Holds(event))
        AddTo(type == kUmToHost ? to_host : to_device, event.amount());
    });
    const char* const bound = part_.split.has_paging ? "" : "at least ";
    return absl::StrCat("Managed memory moved ", bound, HumanBytes(static_cast<double>(to_device)),
                        " to the GPU and ", bound, HumanBytes(static_cast<double>(to_host)),
                        " to the host.");
  }

  [[nodiscard]] std::string Launches() const {
    const NamedTotal all = Sum(KernelTotals());
    if (all.count == 0) return "";
    return absl::StrCat("The average of ", CountText(all.count, "kernel"), " takes ",
                        TimeText(all.ns / all.count), ", and one comes every ",
                        TimeText(part_.split.wall_ns / all.count), ".");
  }

  [[nodiscard]] std::string Waits() const {
    if (part_.split.queued_ns > part_.split[Limit::kByWaits] / 2) {
      return "Work was queued, but held up by a host function, an event or another process; "
             "gpu_gaps shows where.";
    }
    TotalsByName waits;
    ForEachIdleGap(devices_, process_, [&](const IdleGap& gap) {
      const std::int64_t ns = part_.time.Between(gap.start, gap.end);
      if (ns > 0 && gap.wait != nullptr) waits.Add(*gap.wait, ns);
    });
    const std::vector<NamedTotal> calls = RankCalls(waits);
    if (calls.empty()) return "";
    return absl::StrCat("The GPU ran dry ", CountText(calls.front().count, "time"),
                        " while the host waited in ", calls.front().name, ".");
  }

  [[nodiscard]] std::string HostCode() const {
    const std::string calls = Calls([&](const Event& call) {
      return model_.call_traits[call.shape] == 0;  // it neither gives the GPU work nor waits for it
    });
    if (!calls.empty()) return "That includes CUDA calls such as " + calls + ".";
    return "The GPU has nothing to do while the program computes, reads or sleeps; gpu_gaps shows "
           "where.";
  }

  template <class F>
  [[nodiscard]] std::string Calls(F counts) const {
    constexpr std::size_t kNamed = 2;
    TotalsByName totals;
    for (const Event& call : process_.calls) {
      if (Holds(call) && counts(call)) totals.Add(call, part_.time.Between(call.start, call.end));
    }
    std::vector<std::string> texts;
    for (const NamedTotal& call : RankCalls(totals)) {
      if (texts.size() == kNamed || call.ns == 0 || call.ns < part_.split.wall_ns / 20) break;
      texts.push_back(absl::StrCat(call.name, " (", TimeText(call.ns), ")"));
    }
    return absl::StrJoin(texts, " and ");
  }

 private:
  static NamedTotal Sum(const std::vector<NamedTotal>& totals) {
    NamedTotal sum;
    for (const NamedTotal& total : totals) {
      AddTo(sum.count, total.count);
      AddTo(sum.ns, total.ns);
    }
    return sum;
  }

  [[nodiscard]] bool Holds(const Event& event) const {
    return event.duration() > 0 && part_.time.Between(event.start, event.end) > 0;
  }

  [[nodiscard]] std::vector<NamedTotal> RankCalls(const TotalsByName& totals) const {
    return totals.Ranked([&](const Event& call) { return EventName(model_, Kind::kCall, call); });
  }

  [[nodiscard]] std::vector<NamedTotal> KernelTotals() const {
    TotalsByName totals;
    devices_.ForEach(process_, Kind::kKernel, [&](const Event& kernel) {
      if (Holds(kernel)) totals.Add(kernel, kernel.duration());
    });
    return totals.Ranked([&](const Event& kernel) { return model_.KernelOf(kernel).brief; });
  }

  [[nodiscard]] std::vector<NamedTotal> CopyTotals(Kind kind) const {
    TotalsByName totals;
    devices_.ForEach(process_, kind, [&](const Event& work) {
      const Shape& shape = model_.ShapeOf(work);
      if (Holds(work) && shape.size())
        totals.Add(work, work.duration(), CopiesIn(shape), model_.BytesOf(work));
    });
    return totals.Ranked([&](const Event& work) {
      if (kind == Kind::kMemset) return std::string("memset");
      return absl::AsciiStrToLower(CopyKindLabel(NsysCopyKind(kind, model_.ShapeOf(work)))) +
             " copy";
    });
  }

  const Selection& devices_;
  const Model& model_;
  const Process& process_;
  const RunPart& part_;
};

}  // namespace

std::string EvidenceFor(Limit limit, const Selection& devices, const Process& process,
                        const RunPart& part) {
  const PartInspector inspector(devices, process, part);
  switch (limit) {
    case Limit::kByKernels:
      return inspector.Kernels();
    case Limit::kByCopies:
      return inspector.Copies();
    case Limit::kByMigrations:
      return inspector.Migrations();
    case Limit::kByLaunches:
      return inspector.Launches();
    case Limit::kByWaits:
      return inspector.Waits();
    case Limit::kByHostCode:
      return inspector.HostCode();
  }
  return "";
}

std::string LongestCalls(const Selection& devices, const Process& process, const RunPart& part) {
  return PartInspector(devices, process, part).Calls([](const Event&) { return true; });
}

}  // namespace gpuprof::impl
