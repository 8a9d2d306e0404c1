// um_ping_pong, um_on_demand and um_thrashing: managed memory that moves by page faults.

#include <string>
#include <utility>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/assessment.h"
#include "lib/base/text.h"
#include "lib/report/findings/search.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kManyPieces = 32;
constexpr std::int64_t kMuchManagedMemory = 1 << 20;
// A prefetch moves the same bytes as the faults did, at about this rate.
constexpr std::int64_t kPrefetchBytesPerNs = 35;
constexpr char kKeepOnDevice[] =
    "Keep it in device memory, and copy what the host needs with cudaMemcpyAsync.";

// One region's traffic, in the words that its findings share.
class TrafficStory {
 public:
  TrafficStory(const Search& search, const FaultTraffic& traffic)
      : memory(Quoted(RegionName(search.model, search.process, traffic.region))),
        kernel(traffic.kernel != nullptr ? KernelInWords(search.model, *traffic.kernel)
                                         : "the kernel that uses it"),
        search_(search),
        traffic_(traffic) {
    if (traffic.instruction)
      host_line_ = search.model.Locate(search.process, *traffic.instruction).ToString();
  }

  const std::string memory, kernel;

  [[nodiscard]] std::string Host() const {
    return host_line_.empty() ? "host code" : Quoted(host_line_);
  }

  // The line is that of the host's access if it pulled pages back, or else the kernel's launch, or
  // else the allocation.
  [[nodiscard]] Suspect Tell(std::int64_t cost_ns, std::int64_t saving_ns, std::string evidence,
                             std::string fix, bool blames_host) const {
    Suspect suspect{memory, cost_ns, saving_ns, std::move(evidence), std::move(fix), {}};
    for (const Event* run : {traffic_.first_kernel, traffic_.kernel}) {
      if (run != nullptr) suspect.witnesses.Add(Kind::kKernel, *run);
    }
    const Process& process = search_.process;
    suspect.location = blames_host ? host_line_ : "";
    if (suspect.location.empty()) suspect.location = suspect.witnesses.Location(search_.sites);
    const std::uint32_t allocation = process.memory.regions()[traffic_.region].event;
    if (suspect.location.empty() && allocation != kNone) {
      const auto site = search_.sites.Of(process.allocations[allocation]);
      if (site) suspect.location = site->ToString();
    }
    return suspect;
  }

 private:
  const Search& search_;
  const FaultTraffic& traffic_;
  std::string host_line_;
};

std::int64_t SavedByPrefetching(const FaultTraffic& traffic, std::int64_t bytes) {
  return traffic.stalled_ns - bytes / kPrefetchBytesPerNs;
}

// A read-mostly page stays on the GPU while the host has a copy. A kernel that writes to it voids
// that copy with a fault, so pages come to the host again and again, and never go back.
bool IsWrittenThoughReadMostly(const Search& search, const FaultTraffic& traffic) {
  return traffic.fetches_in_a_row >= kLoopRounds && traffic.round_trips < kLoopRounds &&
         StateOf(search.process, Bit(Source::kUmHostToDevice)) <= CoverageState::kPartial;
}

Suspect PingPongOf(const Search& search, const FaultTraffic& traffic) {
  const TrafficStory story(search, traffic);
  std::int64_t bytes = traffic.to_device_bytes;
  AddTo(bytes, traffic.to_host_bytes);
  const std::string evidence = absl::StrCat(
      story.memory, " made ", traffic.round_trips, " round trips between ", story.kernel, " and ",
      story.Host(), ", moving ", SizeInWords(traffic.to_device_bytes), " there and ",
      SizeInWords(traffic.to_host_bytes), " back and stalling for ",
      TimeInWords(traffic.stalled_ns), ".");
  // For a few pages, two prefetches cost about as much as the faults do.
  const bool few_pages = bytes / traffic.round_trips < kMuchManagedMemory / 4;
  const std::string fix =
      few_pages ? kKeepOnDevice
                : absl::StrCat(
                      "Move that host access into a kernel or out of the loop, or prefetch "
                      "each way with cudaMemPrefetchAsync: to the GPU before ",
                      story.kernel, ", and back after it.");
  return story.Tell(traffic.stalled_ns, SavedByPrefetching(traffic, bytes), evidence, fix, true);
}

Suspect ReadMostlyPingPongOf(const Search& search, const FaultTraffic& traffic) {
  const TrafficStory story(search, traffic);
  return story.Tell(
      traffic.stalled_ns, SavedByPrefetching(traffic, traffic.to_host_bytes),
      absl::StrCat(story.memory, " is read-mostly, but is written to. So ", story.Host(),
                   " fetched it again and again, ", SizeInWords(traffic.to_host_bytes),
                   " in all, with stalls of ", TimeInWords(traffic.stalled_ns), "."),
      absl::StrCat("Take away the read-mostly advice, and prefetch each way with "
                   "cudaMemPrefetchAsync: to the GPU before ",
                   story.kernel, ", and back after it."),
      true);
}

}  // namespace

std::vector<Suspect> FindUmPingPong(const Search& search) {
  std::vector<Suspect> suspects;
  for (const FaultTraffic& traffic : search.fault_traffic()) {
    if (traffic.round_trips >= kLoopRounds) suspects.push_back(PingPongOf(search, traffic));
    if (IsWrittenThoughReadMostly(search, traffic))
      suspects.push_back(ReadMostlyPingPongOf(search, traffic));
  }
  return suspects;
}

std::vector<Suspect> FindUmOnDemand(const Search& search) {
  std::vector<Suspect> suspects;
  for (const FaultTraffic& traffic : search.fault_traffic()) {
    if (traffic.to_device_pieces < kManyPieces || traffic.to_device_bytes < kMuchManagedMemory)
      continue;
    if (traffic.round_trips >= kLoopRounds || IsWrittenThoughReadMostly(search, traffic)) continue;
    const TrafficStory story(search, traffic);
    suspects.push_back(story.Tell(
        traffic.stalled_ns, SavedByPrefetching(traffic, traffic.to_device_bytes),
        absl::StrCat(story.memory,
                     " came to the GPU on demand: ", SizeInWords(traffic.to_device_bytes), " in ",
                     CountInWords(traffic.to_device_pieces, "piece"), ", stalling for ",
                     TimeInWords(traffic.stalled_ns), "."),
        absl::StrCat("Prefetch it with cudaMemPrefetchAsync before ", story.kernel, "."), false));
  }
  return suspects;
}

std::vector<Suspect> FindUmThrashing(const Search& search) {
  std::vector<Suspect> suspects;
  for (const FaultTraffic& traffic : search.fault_traffic()) {
    if (traffic.thrashes < kLoopRounds) continue;
    const TrafficStory story(search, traffic);
    const std::string throttled = traffic.throttled_ns > 0
                                      ? absl::StrCat(", and paused one side or the other for ",
                                                     TimeInWords(traffic.throttled_ns))
                                      : "";
    const std::int64_t cost_ns =
        traffic.throttled_ns > 0 ? traffic.throttled_ns : traffic.stalled_ns;
    suspects.push_back(
        story.Tell(cost_ns, cost_ns,
                   absl::StrCat("The driver found ", story.memory, " thrashing between ",
                                story.kernel, " and ", story.Host(), " ",
                                CountInWords(traffic.thrashes, "time"), throttled, "."),
                   kKeepOnDevice, true));
  }
  return suspects;
}

}  // namespace gpuprof::impl
