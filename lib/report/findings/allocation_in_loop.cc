// allocation_in_loop: memory is freed and allocated again, or a pool gives it back and takes it
// again.

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "absl/strings/str_cat.h"
#include "lib/analyze/call_finder.h"
#include "lib/analyze/call_roles.h"
#include "lib/analyze/intervals.h"
#include "lib/base/text.h"
#include "lib/report/findings/search.h"

namespace gpuprof::impl {
namespace {

// A pool hands out memory that it holds in a few microseconds. Getting more from the driver is
// slower than this.
constexpr std::int64_t kPoolMissNs = 50000;
constexpr std::int64_t kLeastSharePercent = 2;

// An allocation that follows a release, and the call that gave the memory back.
struct Reallocation {
  const Event* allocation;
  const Event* release;
};

// What one allocating call, such as cudaMalloc, did.
struct Churn {
  bool from_pool = false;
  std::vector<const Event*> releases;  // that no allocation has followed yet
  std::vector<Reallocation> rounds;
};

// How long the GPU had been busy by certain moments.
class BusyClock {
 public:
  BusyClock(const Search& search, const std::vector<Reallocation>& rounds) {
    for (const Reallocation& round : rounds) {
      for (const Event* call : {round.allocation, round.release})
        busy_by_[call->start] = busy_by_[call->end] = 0;
    }
    BusyTime all;
    std::int64_t busy_until = 0;
    auto next = busy_by_.begin();
    const auto read_until = [&](std::int64_t time) {
      for (; next != busy_by_.end() && next->first <= time; ++next)
        next->second = all.busy() - std::max<std::int64_t>(0, busy_until - next->first);
    };
    search.selection.ForAllWork(search.process, [&](Kind, const Event& work, bool) {
      if (!work.timed()) return;
      read_until(work.start);
      all.Add(work.start, work.end);
      busy_until = std::max(busy_until, work.end);
    });
    read_until(INT64_MAX);
  }

  // For a call of one of the rounds.
  [[nodiscard]] std::int64_t IdleIn(const Event& call) const {
    return call.duration() - (busy_by_.at(call.end) - busy_by_.at(call.start));
  }

 private:
  std::map<std::int64_t, std::int64_t> busy_by_;
};

// A pool is trimmed in the first synchronization after a release, and not in the release itself.
const Event* TrimmingCall(const Search& search, const Event* release, const Event* allocation) {
  constexpr int kMostCallsBetween = 256;
  for (const Event* call = release; call < allocation && call - release < kMostCallsBetween;
       ++call) {
    if (search.model.Does(*call, kBlocks) && call->timed()) return call;
  }
  return release;
}

std::map<std::string_view, Churn> ChurnOf(const Search& search) {
  const Process& process = search.process;
  std::map<std::string_view, Churn> by_call;
  CallRoles roles(search.model);
  CallFinder calls(process.calls);
  CallFinder makers(process.calls);
  Selection::Tester tester(search.selection, process);
  for (const MemoryEvent& event : process.allocations) {
    const Lifetime& lifetime =
        process.memory.regions()[process.memory.RegionOf(process.allocations.IndexOf(event))];
    if (lifetime.event == kNone || lifetime.role != Lifetime::Role::kOrdinary) continue;
    const Event* call = calls.Find(event.correlation);
    const Event* maker = makers.Find(process.allocations[lifetime.event].correlation);
    if (call == nullptr || maker == nullptr || !call->timed()) continue;
    if (search.model.Does(*maker, kLaunches)) continue;  // a graph's own memory

    Churn& churn = by_call[PlainCallName(search.model.NameOf(*maker))];
    churn.from_pool = roles.Of(*maker) == CallRole::kAllocatesFromPool;
    if (search.model.ShapeOf(event).type == kRelease) {
      churn.releases.push_back(call);
    } else if (!churn.releases.empty()) {
      const Event* release = churn.releases.back();
      churn.releases.pop_back();
      if (search.IsSetUp(*call) || !tester.Keeps(Kind::kAllocation, event)) continue;
      if (churn.from_pool && call->duration() < kPoolMissNs) continue;
      churn.rounds.push_back(
          {call, churn.from_pool ? TrimmingCall(search, release, call) : release});
    }
  }
  return by_call;
}

// Several buffers that are freed together and then allocated together make one round of a loop.
std::int64_t LoopRoundsOf(const std::vector<Reallocation>& reallocations) {
  std::int64_t rounds = 0;
  std::int64_t round_began = 0;
  for (const Reallocation& again : reallocations) {
    if (again.release->start < round_began) continue;
    ++rounds;
    round_began = again.allocation->start;
  }
  return rounds;
}

}  // namespace

std::vector<Suspect> FindAllocationInLoop(const Search& search) {
  std::vector<Suspect> suspects;
  for (const auto& [name, churn] : ChurnOf(search)) {
    if (LoopRoundsOf(churn.rounds) < kLoopRounds) continue;
    // While the GPU works, these calls cost nothing, and cudaFree spends that time waiting for it.
    const BusyClock clock(search, churn.rounds);
    Suspect suspect;
    const Event* last_release = nullptr;  // one synchronization may trim many buffers
    std::int64_t first_ns = kEndOfTime;
    std::int64_t last_ns = 0;
    for (const Reallocation& round : churn.rounds) {
      std::int64_t idle_ns = clock.IdleIn(*round.allocation);
      if (round.release != last_release) idle_ns += clock.IdleIn(*round.release);
      last_release = round.release;
      AddTo(suspect.cost_ns, idle_ns);
      suspect.witnesses.Add(Kind::kCall, *round.allocation, idle_ns);
      first_ns = std::min(first_ns, round.release->start);
      last_ns = std::max(last_ns, round.allocation->end);
    }
    // Threads may be in such calls at the same time.
    suspect.saving_ns = suspect.cost_ns = std::min(suspect.cost_ns, last_ns - first_ns);
    const std::int64_t run_ns = std::max(search.span_ns(), last_ns - first_ns);
    if (suspect.cost_ns <= run_ns / 100 * kLeastSharePercent) continue;

    const std::string times = CountInWords(static_cast<std::int64_t>(churn.rounds.size()), "time");
    suspect.subject = std::string(name);
    suspect.evidence = absl::StrCat(
        Printable(name),
        churn.from_pool ? " found its pool trimmed, and went to the driver for memory, "
                        : " allocated memory again after it had been freed, ",
        times, ". The GPU was idle for ", TimeInWords(suspect.cost_ns), " in those calls.");
    suspect.fix =
        churn.from_pool
            ? "Raise the pool's cudaMemPoolAttrReleaseThreshold with "
              "cudaMemPoolSetAttribute, so that it keeps its memory across synchronizations."
            : "Allocate once before the loop, and use the memory again.";
    suspects.push_back(suspect);
  }
  return suspects;
}

}  // namespace gpuprof::impl
