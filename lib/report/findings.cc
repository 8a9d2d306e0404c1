#include "lib/report/findings.h"

#include <gpuprof/records.h>

#include <algorithm>
#include <map>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/fault_traffic.h"
#include "lib/base/text.h"
#include "lib/report/catalog.h"
#include "lib/report/idle_time.h"

namespace gpuprof::impl {
namespace {

constexpr Sources kWorkAndCalls = kGpuWork | Bit(Source::kApiCalls);
constexpr Sources kMemoryCalls = Bit(Source::kAllocations) | Bit(Source::kApiCalls);
constexpr Sources kCopyCalls = Bit(Source::kCopies) | Bit(Source::kApiCalls);
constexpr Sources kFaultTraffic =
    Bit(Source::kUmHostToDevice) | Bit(Source::kUmDeviceToHost) | kUmFaults;

constexpr FindingKind kFindingKinds[] = {
    {"launch_bound", kWorkAndCalls},
    {"sync_in_loop", kWorkAndCalls},
    {"allocation_in_loop", kMemoryCalls},
    {"serial_copies", kWorkAndCalls},
    {"pageable_copy", kCopyCalls},
    {"pageable_async_copy", kCopyCalls},
    {"small_grid", kGpuWork},
    {"leak", kMemoryCalls},
    {"failed_calls", Bit(Source::kApiCalls)},
    {"um_ping_pong", kFaultTraffic},
    {"um_on_demand", kFaultTraffic},
    {"um_thrashing", Bit(Source::kUmThrashing) | Bit(Source::kUmThrottling)},
};

constexpr std::int64_t kManyRoundTrips = 3;
constexpr std::int64_t kManyPieces = 32;
constexpr std::int64_t kMuchMemory = 1 << 20;
constexpr std::int64_t kManySyncs = 20;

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
    IdleTime idle = IdleTimeOf(selection_, process_);
    SyncsInLoops(idle);
    LaunchBound(idle);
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
    const bool on_demand =
        traffic.to_device_pieces >= kManyPieces && traffic.to_device_bytes >= kMuchMemory;
    if (!ping_pong && !on_demand) return;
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
    std::vector<bool> timed_already(process_.calls.size());  // one call may make many copies
    selection_.ForEach(process_, Kind::kCopy, [&](const Event& copy) {
      const Shape& shape = model_.ShapeOf(copy);
      if (shape.source_memory != kPageable && shape.target_memory != kPageable) return;
      const Event* call = calls.Find(copy.correlation);
      if (call == nullptr || !model_.Does(*call, kCopiesMemory)) return;
      if (!Contains(model_.NameOf(*call), "Async")) return;
      count += std::max<std::uint32_t>(1, shape.copies);
      AddTo(bytes, model_.BytesOf(copy));
      const std::size_t index = process_.calls.IndexOf(*call);
      if (!timed_already[index]) AddTo(host_ns, call->duration());
      timed_already[index] = true;
    });
    if (bytes < kMuchMemory) return;
    Add("pageable_async_copy", "", host_ns,
        absl::StrCat(Count(count, "async copy"), " of ", Size(bytes),
                     " in all used pageable host memory, and so held the host for ", Time(host_ns),
                     "."),
        "Allocate those buffers with cudaMallocHost, or pin them with cudaHostRegister.");
  }

  void SyncsInLoops(IdleTime& idle_time) {
    const std::int64_t busy = idle_time.busy_ns;
    for (auto& [name, gaps] : idle_time.after_blocking_call) {
      if (gaps.count() < kManySyncs) continue;
      // By the median, so that one long pause for set-up does not count, but never more than there
      // was.
      const Statistics stats = gaps.Summarize().value_or(Statistics{});
      const double by_median = stats.median * static_cast<double>(gaps.count());
      const std::int64_t idle = by_median < static_cast<double>(stats.total)
                                    ? static_cast<std::int64_t>(by_median)
                                    : stats.total;
      if (idle < busy / 4) continue;
      Add("sync_in_loop", std::string(name), idle,
          absl::StrCat(Printable(name), " left the GPU idle ", Count(gaps.count(), "time"),
                       ", for about ", Time(idle), " in all, against ", Time(busy), " of work."),
          "Queue the loop's work and wait once after it, or keep the result that the host waits "
          "for on the GPU.");
    }
  }

  void LaunchBound(const IdleTime& idle_time) {
    const IdleTime::Run& launch_bound = idle_time.launch_bound;
    if (launch_bound.kernels == 0 || launch_bound.idle_ns < idle_time.busy_ns / 4) return;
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

absl::Span<const FindingKind> FindingKinds() { return kFindingKinds; }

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
