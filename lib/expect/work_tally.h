// What a baseline holds: exact counts and bytes, by range. It has no times, addresses or ids, so
// each run of a program that does the same work gives the same.
#pragma once

#include <gpuprof/status.h>

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "lib/analyze/selection.h"

namespace gpuprof::impl {

inline constexpr std::size_t kMaxBaselineBytes = 4 << 20;

struct TallyAmount {
  std::int64_t count = 0;
  std::optional<std::int64_t> bytes;

  bool operator==(const TallyAmount& other) const {
    return count == other.count && bytes == other.bytes;
  }
};

struct TallyKey {
  std::string range;  // `"epoch" > "step"`; empty outside all ranges
  std::string work;   // "kernel axpy<float>"; empty for the range's own instances

  bool operator<(const TallyKey& other) const {
    return range != other.range ? range < other.range : work < other.work;
  }
};

// Work counts in its innermost range alone, so that one change shows in one place.
using WorkTally = std::map<TallyKey, TallyAmount>;

// Fails with kFailedPrecondition unless every number is exact.
Result<WorkTally> TallyWork(const Selection& selection);

}  // namespace gpuprof::impl
