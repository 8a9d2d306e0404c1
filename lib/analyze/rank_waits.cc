#include "lib/analyze/rank_waits.h"

#include <algorithm>
#include <cstdlib>
#include <set>
#include <tuple>

#include "lib/analyze/events.h"

namespace gpuprof::impl {
namespace {

// One rank's part in a collective.
struct Arrival {
  std::size_t rank;  // an index
  const RankCollectives::Kernel* kernel;
};

// Whether two kernels can be of one collective if their ends are this far apart. Ranks that
// exchange unequal amounts do not end at quite the same time.
bool EndTogether(const RankCollectives::Kernel& a, const RankCollectives::Kernel& b,
                 std::int64_t apart_ns, std::int64_t clock_error_ns) {
  return std::abs(apart_ns) <= std::max(clock_error_ns, std::min(a.duration(), b.duration()) / 2);
}

void TallyCollective(const std::vector<Arrival>& arrivals, std::vector<RankWaits>& waits) {
  if (arrivals.size() < 2) return;
  const auto [last, first] =
      std::minmax_element(arrivals.begin(), arrivals.end(), [](const Arrival& a, const Arrival& b) {
        return a.kernel->duration() < b.kernel->duration();
      });
  for (const Arrival& arrival : arrivals) {
    ++waits[arrival.rank].matched;
    AddTo(waits[arrival.rank].waiting_ns, arrival.kernel->duration() - last->kernel->duration());
  }
  const std::int64_t held_up_ns = first->kernel->duration() - last->kernel->duration();
  if (held_up_ns > 0) ++waits[last->rank].came_last;
  AddTo(waits[last->rank].waited_for_ns, held_up_ns);
}

// Those that have kernels.
std::vector<std::size_t> Participants(const std::vector<RankCollectives>& ranks) {
  std::vector<std::size_t> participants;
  for (std::size_t i = 0; i < ranks.size(); ++i) {
    if (!ranks[i].kernels.empty()) participants.push_back(i);
  }
  return participants;
}

bool RunTheSameSequence(const std::vector<RankCollectives>& ranks,
                        const std::vector<std::size_t>& participants) {
  const std::vector<RankCollectives::Kernel>& sequence = ranks[participants[0]].kernels;
  std::set<int> numbers;
  return std::all_of(participants.begin(), participants.end(), [&](std::size_t index) {
    const RankCollectives& rank = ranks[index];
    // Two traces of one rank are of different times.
    if (rank.rank && !numbers.insert(*rank.rank).second) return false;
    return std::equal(sequence.begin(), sequence.end(), rank.kernels.begin(), rank.kernels.end(),
                      [](const auto& a, const auto& b) { return a.operation == b.operation; });
  });
}

// For ranks with the same sequence: whether their ends differ by no more than their clocks do.
bool KeepInStep(const std::vector<RankCollectives>& ranks,
                const std::vector<std::size_t>& participants) {
  constexpr std::int64_t kClockDriftNs = 1000000;
  const std::vector<RankCollectives::Kernel>& reference = ranks[participants[0]].kernels;
  return std::all_of(participants.begin(), participants.end(), [&](std::size_t index) {
    const std::vector<RankCollectives::Kernel>& own = ranks[index].kernels;
    const std::int64_t clock_offset_ns = own[0].end - reference[0].end;
    for (std::size_t i = 1; i < own.size(); ++i) {
      const std::int64_t apart_ns = own[i].end - reference[i].end - clock_offset_ns;
      if (!EndTogether(own[i], reference[i], apart_ns, kClockDriftNs)) return false;
    }
    return true;
  });
}

// The nth kernel of each rank is one collective. This needs no common clock.
std::vector<RankWaits> MatchByOrder(const std::vector<RankCollectives>& ranks,
                                    const std::vector<std::size_t>& participants) {
  std::vector<RankWaits> waits(ranks.size());
  std::vector<Arrival> arrivals;
  for (std::size_t i = 0; i < ranks[participants[0]].kernels.size(); ++i) {
    arrivals.clear();
    for (const std::size_t rank : participants) arrivals.push_back({rank, &ranks[rank].kernels[i]});
    TallyCollective(arrivals, waits);
  }
  return waits;
}

// Kernels of one operation that ran at once and ended together are one collective. This copes with
// subgroups, and with ranks that were traced for different times.
std::vector<RankWaits> MatchByTime(const std::vector<RankCollectives>& ranks) {
  constexpr std::int64_t kClockErrorNs = 100000;
  // So that the work stays linear. A rank ends few kernels within one collective's tolerance.
  const std::size_t most_looked_at = 4 * ranks.size();
  std::vector<Arrival> by_end;
  for (std::size_t rank = 0; rank < ranks.size(); ++rank) {
    for (const RankCollectives::Kernel& kernel : ranks[rank].kernels)
      by_end.push_back({rank, &kernel});
  }
  std::stable_sort(by_end.begin(), by_end.end(), [](const Arrival& a, const Arrival& b) {
    return std::tie(a.kernel->operation, a.kernel->end) <
           std::tie(b.kernel->operation, b.kernel->end);
  });

  std::vector<RankWaits> waits(ranks.size());
  std::vector<bool> taken(by_end.size());
  std::vector<std::size_t> joined(ranks.size(), by_end.size());  // by rank: its latest collective
  std::vector<Arrival> arrivals;
  for (std::size_t first = 0; first < by_end.size(); ++first) {
    if (taken[first]) continue;
    const RankCollectives::Kernel& earliest = *by_end[first].kernel;
    arrivals.clear();
    for (std::size_t i = first; i < std::min(by_end.size(), first + most_looked_at); ++i) {
      const RankCollectives::Kernel& kernel = *by_end[i].kernel;
      const std::int64_t apart_ns = kernel.end - earliest.end;
      if (kernel.operation != earliest.operation ||
          !EndTogether(earliest, earliest, apart_ns, kClockErrorNs))
        break;
      const bool belongs =
          kernel.start <= earliest.end && EndTogether(earliest, kernel, apart_ns, kClockErrorNs);
      if (!belongs || taken[i] || joined[by_end[i].rank] == first) continue;
      taken[i] = true;
      joined[by_end[i].rank] = first;
      arrivals.push_back(by_end[i]);
    }
    TallyCollective(arrivals, waits);
  }
  return waits;
}

}  // namespace

std::vector<RankWaits> FindRankWaits(const std::vector<RankCollectives>& ranks) {
  const std::vector<std::size_t> participants = Participants(ranks);
  if (participants.size() < 2) return std::vector<RankWaits>(ranks.size());
  if (!RunTheSameSequence(ranks, participants)) return MatchByTime(ranks);
  if (KeepInStep(ranks, participants)) return MatchByOrder(ranks, participants);

  // Equal sequences may be chance. But if times match next to nothing, the clocks are at fault.
  std::vector<RankWaits> waits = MatchByTime(ranks);
  std::size_t matched = 0;
  for (const RankWaits& rank : waits) matched += static_cast<std::size_t>(rank.matched);
  const std::size_t kernels = participants.size() * ranks[participants[0]].kernels.size();
  return 4 * matched >= kernels ? waits : MatchByOrder(ranks, participants);
}

}  // namespace gpuprof::impl
