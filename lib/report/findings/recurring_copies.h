// Tells the copies of a loop from those that load the input or fetch the result.
#pragma once

#include <cstdint>
#include <map>
#include <utility>

#include "lib/report/findings/search.h"

namespace gpuprof::impl {

// A copy recurs if others of its direction and about its size are made in several rounds after
// set-up, with a kernel between each round and the next.
class RecurringCopies {
 public:
  explicit RecurringCopies(const Search& search);

  // In how many rounds copies like it are made; 0 for one in set-up.
  [[nodiscard]] std::int64_t RoundsOf(const Event& copy) const;
  [[nodiscard]] bool Recurs(const Event& copy) const { return RoundsOf(copy) >= kLoopRounds; }

 private:
  using Likeness = std::pair<std::uint32_t, int>;  // the type, and the bits in the size
  struct Rounds {
    std::int64_t count = 0;
    std::int64_t kernels_at_last = -1;
  };
  [[nodiscard]] Likeness LikenessOf(const Event& copy) const;

  const Search& search_;
  std::map<Likeness, Rounds> rounds_;
};

}  // namespace gpuprof::impl
