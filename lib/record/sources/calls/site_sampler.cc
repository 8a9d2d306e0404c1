#include "lib/record/sources/calls/site_sampler.h"

#include <algorithm>

namespace gpuprof::impl {

void SiteSampler::Restart(std::uint32_t round) {
  entries_.assign((std::size_t{1} << kIndexBits) + kProbes, {});
  round_ = round;
}

bool SiteSampler::Take(Entry& entry) {
  random_ = random_ * 1664525 + 1013904223;
  const bool among_first = entry.seen + 1 < kAlwaysTaken;
  entry.to_skip = among_first ? 0 : static_cast<std::uint16_t>((random_ >> 16) % entry.seen);
  entry.seen =
      static_cast<std::uint16_t>(std::min<int>(entry.seen + 1 + entry.to_skip, kLongestStep));
  return true;
}

}  // namespace gpuprof::impl
