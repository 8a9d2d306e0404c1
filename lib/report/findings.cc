#include "lib/report/findings.h"

#include <gpuprof/records.h>

#include <map>

#include "absl/strings/str_cat.h"
#include "lib/analyze/fault_traffic.h"
#include "lib/base/text.h"
#include "lib/report/catalog.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kManyRoundTrips = 3;
constexpr std::int64_t kManyPieces = 32;
constexpr std::int64_t kMuchMemory = 1 << 20;
constexpr std::int64_t kManySyncs = 20;
constexpr std::int64_t kLongStretch = 100;
constexpr std::int64_t kShortGapNs = 50000;

std::string Time(std::int64_t ns) { return HumanTime(static_cast<double>(ns)); }
std::string Size(std::int64_t bytes) { return HumanBytes(static_cast<double>(bytes)); }
std::string Count(std::int64_t count, const char* noun) {
  return Counted(static_cast<std::uint64_t>(count), noun);
}

class Finder {
 public:
  Finder(const Selection& selection, const Process& process)
      : selection_(selection), model_(selection.model()), process_(process) {}

  // By kind and subject.
  std::map<std::string, Finding> Run() {
    for (const FaultTraffic& traffic : FaultTrafficOf(selection_, process_)) UnifiedMemory(traffic);
    PageableCopies();
    IdleGpu();
    return std::move(found_);
  }

 private:
  void Add(const char* kind, const std::string& subject, std::int64_t cost_ns, std::string evidence,
           std::string fix) {
    Finding& finding = found_[absl::StrCat(kind, subject)];
    if (finding.cost_ns <= static_cast<double>(cost_ns))
      finding = {kind, std::move(evidence), std::move(fix), static_cast<double>(cost_ns)};
  }

  void UnifiedMemory(const FaultTraffic& traffic) {
    const bool ping_pong = traffic.round_trips >= kManyRoundTrips;
    if (!ping_pong &&
        (traffic.to_device_pieces < kManyPieces || traffic.to_device_bytes < kMuchMemory))
      return;
    const std::string memory = Quoted(RegionName(model_, process_, traffic.region));
    const std::string kernel = traffic.kernel != nullptr
                                   ? "kernel " + Quoted(model_.KernelOf(*traffic.kernel).templated)
                                   : "the kernel that uses it";
    if (ping_pong) {
      const std::string host =
          traffic.instruction ? Quoted(model_.Locate(process_, *traffic.instruction).ToString())
                              : "host code";
      return Add("um_ping_pong", memory, traffic.stalled_ns,
                 absl::StrCat(memory, " made ", traffic.round_trips, " round trips between ",
                              kernel, " and ", host, ", moving ", Size(traffic.to_device_bytes),
                              " there and ", Size(traffic.to_host_bytes), " back and stalling for ",
                              Time(traffic.stalled_ns), "."),
                 "Move that host access into a kernel or out of the loop; if the host only reads, "
                 "use cudaMemAdviseSetReadMostly.");
    }
    Add("um_on_demand", memory, traffic.stalled_ns,
        absl::StrCat(memory, " came to the GPU on demand: ", Size(traffic.to_device_bytes), " in ",
                     Count(traffic.to_device_pieces, "piece"), ", stalling for ",
                     Time(traffic.stalled_ns), "."),
        absl::StrCat("Prefetch it with cudaMemPrefetchAsync before ", kernel, "."));
  }

  void PageableCopies() {
    std::int64_t count = 0, bytes = 0, host_ns = 0;
    CallFinder calls(process_.calls);
    selection_.ForEach(process_, Kind::kCopy, [&](const Event& copy) {
      const Shape& shape = model_.ShapeOf(copy);
      if (shape.source_memory != kPageable && shape.target_memory != kPageable) return;
      const Event* call = calls.Find(copy.correlation);
      if (call == nullptr || !model_.Does(*call, kCopiesMemory) || model_.Does(*call, kBlocks))
        return;
      ++count;
      AddTo(bytes, model_.BytesOf(copy));
      AddTo(host_ns, call->duration());
    });
    if (bytes < kMuchMemory) return;
    Add("pageable_async_copy", "", host_ns,
        absl::StrCat(Count(count, "async copy"), " of ", Size(bytes),
                     " in all used pageable host memory, and so held the host for ", Time(host_ns),
                     "."),
        "Allocate those buffers with cudaMallocHost, or pin them with cudaHostRegister.");
  }

  struct Stretch {
    std::int64_t kernels = 0, busy_ns = 0, idle_ns = 0;
  };

  // Idle time after a synchronization, and between short kernels.
  void IdleGpu() {
    std::vector<std::pair<std::int64_t, std::uint32_t>> syncs;  // the end, and the shape
    selection_.ForEach(process_, Kind::kCall, [&](const Event& call) {
      if (model_.Does(call, kBlocks) && call.timed()) syncs.emplace_back(call.end, call.shape);
    });
    std::sort(syncs.begin(), syncs.end());
    auto sync = syncs.begin();
    std::map<std::string_view, Samples> after_sync;
    BusyTime all;
    std::optional<std::int64_t> busy_at_first;
    std::int64_t busy = 0;  // from the first selected work to the last
    Stretch stretch, launch_bound;
    const auto end_stretch = [&] {
      if (stretch.kernels >= kLongStretch && stretch.idle_ns > stretch.busy_ns) {
        launch_bound = {launch_bound.kernels + stretch.kernels,
                        launch_bound.busy_ns + stretch.busy_ns,
                        launch_bound.idle_ns + stretch.idle_ns};
      }
      stretch = {};
    };
    selection_.ForAllWork(process_, [&](Kind kind, const Event& work, bool selected) {
      if (!work.timed()) return;
      const std::int64_t busy_before = all.busy();
      const std::int64_t idle = all.Add(work.start, work.end);
      if (!selected) return end_stretch();
      if (!busy_at_first) busy_at_first = busy_before;
      busy = all.busy() - *busy_at_first;
      const auto next = std::partition_point(sync, syncs.end(),
                                             [&](const auto& s) { return s.first <= work.start; });
      const bool synced =
          next != std::exchange(sync, next) && idle > 0 && (next - 1)->first >= work.start - idle;
      if (synced)
        after_sync[PlainCallName(model_.names[model_.shapes[(next - 1)->second].name])].Add(idle);
      if (synced || idle > kShortGapNs || model_.ShapeOf(work).graph_node != 0)
        return end_stretch();
      stretch = {stretch.kernels + (kind == Kind::kKernel ? 1 : 0),
                 stretch.busy_ns + all.busy() - busy_before, stretch.idle_ns + idle};
    });
    end_stretch();

    for (auto& [name, gaps] : after_sync) {
      // The median, so that one long pause for set-up does not count.
      const auto idle = static_cast<std::int64_t>(
          std::min(gaps.Summarize()->median * static_cast<double>(gaps.count()), 1e18));
      if (gaps.count() < kManySyncs || idle < busy / 4) continue;
      Add("sync_in_loop", std::string(name), idle,
          absl::StrCat(Printable(name), " left the GPU idle ", Count(gaps.count(), "time"),
                       ", for about ", Time(idle), " in all, against ", Time(busy), " of work."),
          "Queue the loop's work and wait once after it, or keep the result that the host waits "
          "for on the GPU.");
    }
    if (launch_bound.kernels == 0 || launch_bound.idle_ns < busy / 4) return;
    Add("launch_bound", "", launch_bound.idle_ns,
        absl::StrCat("Across ", Count(launch_bound.kernels, "short kernel"),
                     " launched back to back, the GPU worked for ", Time(launch_bound.busy_ns),
                     " and waited for launches for ", Time(launch_bound.idle_ns), "."),
        "Fuse them, or capture them in a CUDA graph.");
  }

  static constexpr auto kPageable = static_cast<std::uint32_t>(MemoryKind::kPageable);

  const Selection& selection_;
  const Model& model_;
  const Process& process_;
  std::map<std::string, Finding> found_;
};

}  // namespace

std::vector<Finding> FindingsOf(const Selection& selection) {
  const auto& processes = selection.model().processes;
  std::map<std::string, Finding> costliest;
  for (const Process& process : processes) {
    for (auto& [key, finding] : Finder(selection, process).Run()) {
      if (processes.size() > 1)
        finding.evidence = absl::StrCat("In ", process.Label(), ": ", finding.evidence);
      const auto [entry, added] = costliest.try_emplace(key, finding);
      if (finding.cost_ns > entry->second.cost_ns) entry->second = finding;
    }
  }
  std::vector<Finding> findings;
  findings.reserve(costliest.size());
  for (auto& [key, finding] : costliest) findings.push_back(std::move(finding));
  std::stable_sort(findings.begin(), findings.end(),
                   [](const Finding& a, const Finding& b) { return a.cost_ns > b.cost_ns; });
  return findings;
}

void FindingsTable(ReportBuilder& report) {
  report.AddKey("Kind")
      .Add("Cost", Unit::kNanoseconds)
      .Add("Evidence", Unit::kText)
      .Add("Fix", Unit::kText);
  for (const Finding& finding : FindingsOf(report.selection)) {
    report.Row({{finding.kind, static_cast<std::int64_t>(finding.cost_ns), finding.evidence,
                 finding.fix}});
  }
}

}  // namespace gpuprof::impl
