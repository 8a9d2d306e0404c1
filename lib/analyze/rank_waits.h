// Which rank waits for which in collectives.
//
// A collective's kernel spins until every rank has come, and then all end together. So the rank
// whose kernel is the shortest came last, and what the others' take beyond that is waiting.
#pragma once

#include <cstdint>
#include <optional>
#include <string_view>
#include <vector>

namespace gpuprof::impl {

// The kernels of one process's collectives, in order of their starts.
struct RankCollectives {
  struct Kernel {
    std::int64_t start;
    std::int64_t end;
    std::string_view operation;
    std::string_view group;  // the same on all its ranks; empty if the trace does not tell

    [[nodiscard]] std::int64_t duration() const { return end - start; }
  };
  std::optional<int> rank;
  std::string_view host;  // empty if unknown
  std::vector<Kernel> kernels;
};

struct RankWaits {
  std::int64_t matched = 0;        // how many of its kernels were found on another rank too
  std::int64_t came_last = 0;      // to how many of those
  std::int64_t waiting_ns = 0;     // in them, for the rank that came last
  std::int64_t waited_for_ns = 0;  // by the rank that came first, where this one came last
  std::int64_t alone_ns = 0;       // the part of that in which all the others had come
};

struct JobWaits {
  std::vector<RankWaits> ranks;  // one for each that was given
  // Some kernels were left unmatched, since they fit both one group on clocks that disagree and
  // several groups, and the two would blame different ranks.
  bool ambiguous = false;
};

JobWaits FindRankWaits(const std::vector<RankCollectives>& ranks);

// The index of the rank that holds the others up, if one clearly does.
std::optional<std::size_t> FindStraggler(const std::vector<RankWaits>& waits);

}  // namespace gpuprof::impl
