#include "lib/analyze/rank_waits.h"

#include <algorithm>
#include <cstdlib>
#include <map>
#include <set>
#include <tuple>
#include <utility>

#include "lib/analyze/events.h"

namespace gpuprof::impl {
namespace {

// How far apart two processes' times may be where their clocks are said to agree.
constexpr std::int64_t kClockErrorNs = 100000;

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
  const std::int64_t held_up_ns = first->kernel->duration() - last->kernel->duration();
  std::int64_t alone_ns = held_up_ns;
  for (const Arrival& arrival : arrivals) {
    const std::int64_t waiting_ns = arrival.kernel->duration() - last->kernel->duration();
    ++waits[arrival.rank].matched;
    AddTo(waits[arrival.rank].waiting_ns, waiting_ns);
    if (arrival.rank != last->rank) alone_ns = std::min(alone_ns, waiting_ns);
  }
  if (held_up_ns > 0) ++waits[last->rank].came_last;
  AddTo(waits[last->rank].waited_for_ns, held_up_ns);
  AddTo(waits[last->rank].alone_ns, alone_ns);
}

bool RunTheSameSequence(const std::vector<RankCollectives>& ranks) {
  const std::vector<RankCollectives::Kernel>& sequence = ranks[0].kernels;
  std::set<int> numbers;
  return std::all_of(ranks.begin(), ranks.end(), [&](const RankCollectives& rank) {
    // Two traces of one rank are of different times.
    if (rank.rank && !numbers.insert(*rank.rank).second) return false;
    return std::equal(sequence.begin(), sequence.end(), rank.kernels.begin(), rank.kernels.end(),
                      [](const auto& a, const auto& b) { return a.operation == b.operation; });
  });
}

// For ranks with the same sequence: whether their ends differ by no more than their clocks do.
bool KeepInStep(const std::vector<RankCollectives>& ranks) {
  constexpr std::int64_t kClockWanderNs = 1000000;
  // Two clocks that nothing steers drift apart by up to 100 ppm.
  constexpr std::int64_t kElapsedPerDrift = 10000;
  const std::vector<RankCollectives::Kernel>& reference = ranks[0].kernels;
  return std::all_of(ranks.begin(), ranks.end(), [&](const RankCollectives& rank) {
    const std::vector<RankCollectives::Kernel>& own = rank.kernels;
    const std::int64_t clock_offset_ns = own[0].end - reference[0].end;
    for (std::size_t i = 1; i < own.size(); ++i) {
      const std::int64_t apart_ns = own[i].end - reference[i].end - clock_offset_ns;
      const std::int64_t drift_ns = (own[i].start - own[0].start) / kElapsedPerDrift;
      if (!EndTogether(own[i], reference[i], apart_ns, kClockWanderNs + drift_ns)) return false;
    }
    return true;
  });
}

// For ranks with the same sequence: whether each pair of kernels ends together, by the times given.
bool AlwaysEndTogether(const RankCollectives& one, const RankCollectives& other) {
  return std::equal(
      one.kernels.begin(), one.kernels.end(), other.kernels.begin(),
      [](const auto& a, const auto& b) { return EndTogether(a, b, a.end - b.end, kClockErrorNs); });
}

// Ranks on one host share a clock, so no skew explains why their kernels end apart.
bool EndTogetherOnEachHost(const std::vector<RankCollectives>& ranks) {
  std::map<std::string_view, const RankCollectives*> first_on_host;
  return std::all_of(ranks.begin(), ranks.end(), [&](const RankCollectives& rank) {
    if (rank.host.empty()) return true;
    return AlwaysEndTogether(rank, *first_on_host.emplace(rank.host, &rank).first->second);
  });
}

// The nth kernel of each rank is one collective. This needs no common clock.
std::vector<RankWaits> MatchByOrder(const std::vector<RankCollectives>& ranks) {
  std::vector<RankWaits> waits(ranks.size());
  std::vector<Arrival> arrivals;
  for (std::size_t i = 0; i < ranks[0].kernels.size(); ++i) {
    arrivals.clear();
    for (std::size_t rank = 0; rank < ranks.size(); ++rank)
      arrivals.push_back({rank, &ranks[rank].kernels[i]});
    TallyCollective(arrivals, waits);
  }
  return waits;
}

// Kernels of one operation that ran at once and ended together are one collective. This copes with
// subgroups, and with ranks that were traced for different times.
std::vector<RankWaits> MatchByTime(const std::vector<RankCollectives>& ranks) {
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

// For ranks with the same sequence: whether each has more matches than chance would give it.
bool AllFoundPartners(const std::vector<RankWaits>& waits, std::size_t kernels_per_rank) {
  return std::all_of(waits.begin(), waits.end(), [&](const RankWaits& rank) {
    return 4 * static_cast<std::size_t>(rank.matched) >= kernels_per_rank;
  });
}

// Each of `ranks` has kernels. With `one_group`, all are known to take part in every collective.
JobWaits MatchCollectives(const std::vector<RankCollectives>& ranks, bool one_group) {
  if (!RunTheSameSequence(ranks) || !EndTogetherOnEachHost(ranks)) return {MatchByTime(ranks)};
  const bool in_step = KeepInStep(ranks);
  const bool clocks_agree = std::all_of(ranks.begin(), ranks.end(), [&](const auto& rank) {
    return AlwaysEndTogether(rank, ranks[0]);
  });
  if (in_step && (one_group || clocks_agree)) return {MatchByOrder(ranks)};

  std::vector<RankWaits> by_time = MatchByTime(ranks);
  const bool times_fit = AllFoundPartners(by_time, ranks[0].kernels.size());
  // Equal sequences may be chance. But if a group's times do not match, the clocks are at fault.
  if (!in_step) return {one_group && !times_fit ? MatchByOrder(ranks) : std::move(by_time)};

  // A steady distance between the ends is the skew of clocks, or else the lag of another group.
  std::vector<RankWaits> by_order = MatchByOrder(ranks);
  if (!times_fit || FindStraggler(by_order) == FindStraggler(by_time)) return {std::move(by_order)};
  return {std::vector<RankWaits>(ranks.size()), true};
}

// The kernels that may be matched with each other.
struct GroupKernels {
  std::vector<std::size_t> indexes;  // of its ranks, among the job's
  std::vector<RankCollectives> ranks;
};

// A group's name, and whether all its ranks take part in each of these kernels.
using GroupKey = std::pair<std::string_view, bool>;

GroupKey GroupKeyOf(const RankCollectives::Kernel& kernel) {
  const std::string_view operation = kernel.operation;
  const bool point_to_point = operation == "Send" || operation == "Recv" || operation == "SendRecv";
  return {kernel.group, !kernel.group.empty() && !point_to_point};
}

std::map<GroupKey, GroupKernels> SplitByGroup(const std::vector<RankCollectives>& ranks) {
  std::map<GroupKey, GroupKernels> groups;
  for (std::size_t index = 0; index < ranks.size(); ++index) {
    for (const RankCollectives::Kernel& kernel : ranks[index].kernels) {
      GroupKernels& group = groups[GroupKeyOf(kernel)];
      if (group.indexes.empty() || group.indexes.back() != index) {
        group.indexes.push_back(index);
        group.ranks.push_back({ranks[index].rank, ranks[index].host, {}});
      }
      group.ranks.back().kernels.push_back(kernel);
    }
  }
  return groups;
}

void AddWaits(const RankWaits& more, RankWaits& total) {
  total.matched += more.matched;
  total.came_last += more.came_last;
  AddTo(total.waiting_ns, more.waiting_ns);
  AddTo(total.waited_for_ns, more.waited_for_ns);
  AddTo(total.alone_ns, more.alone_ns);
}

}  // namespace

JobWaits FindRankWaits(const std::vector<RankCollectives>& ranks) {
  JobWaits job{std::vector<RankWaits>(ranks.size())};
  for (const auto& [key, group] : SplitByGroup(ranks)) {
    if (group.ranks.size() < 2) continue;
    const JobWaits waits = MatchCollectives(group.ranks, /*one_group=*/key.second);
    job.ambiguous = job.ambiguous || waits.ambiguous;
    for (std::size_t i = 0; i < group.indexes.size(); ++i)
      AddWaits(waits.ranks[i], job.ranks[group.indexes[i]]);
  }
  return job;
}

std::optional<std::size_t> FindStraggler(const std::vector<RankWaits>& waits) {
  const auto worst = std::max_element(waits.begin(), waits.end(), [](const auto& a, const auto& b) {
    return a.waited_for_ns < b.waited_for_ns;
  });
  if (worst == waits.end() || worst->waited_for_ns == 0) return std::nullopt;
  const std::int64_t margin_ns = worst->waited_for_ns / 5;
  // Ranks that come late together were all held up elsewhere, or are the last of separate groups
  // that ran at once. Which of them is the very last is chance.
  if (worst->alone_ns < margin_ns) return std::nullopt;
  // Some rank always comes last. It is to blame only if it is well ahead of the next.
  const bool has_rival = std::any_of(waits.begin(), waits.end(), [&](const RankWaits& other) {
    return &other != &*worst && other.waited_for_ns > worst->waited_for_ns - margin_ns;
  });
  if (has_rival) return std::nullopt;
  return static_cast<std::size_t>(worst - waits.begin());
}

}  // namespace gpuprof::impl
