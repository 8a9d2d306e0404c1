// One side of a comparison: how much of each kernel, operation, call and range a selection holds.
#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "lib/analyze/assessment.h"
#include "lib/analyze/selection.h"
#include "lib/report/diff_spread.h"

namespace gpuprof::impl {

// In the order of tied rows.
enum class AmountKind {
  kKernel,
  kMemory,
  kMigration,
  kRange,
  kRangeWork,
  kTotal,
  kCall,
  kIdle,
  kWall
};
const char* NameOf(AmountKind kind);
// Calls, idle time and wall time, which vary too much to be judged without a floor.
inline bool NeedsFloor(AmountKind kind) { return kind >= AmountKind::kCall; }
// Idle time and wall time, which have no count of their own.
inline bool IsTimeAlone(AmountKind kind) { return kind >= AmountKind::kIdle; }

struct Amount {
  std::int64_t count = 0;
  std::int64_t ns = 0;
  std::optional<std::int64_t> bytes{};  // of memory operations whose size is known
  // Of a range, over its own instances; otherwise over those of the filter's range.
  InstanceSpread spread{};
};

using AmountKey = std::pair<AmountKind, std::string>;

struct Amounts {
  static AmountKey TotalKey() { return {AmountKind::kTotal, "kernels, copies and memsets"}; }
  static AmountKey IdleKey() { return {AmountKind::kIdle, "GPU idle time"}; }
  static AmountKey WallKey() { return {AmountKind::kWall, "wall time"}; }

  std::map<AmountKey, Amount> by_key;
  std::map<AmountKind, Assessment> coverage;  // of every kind
  std::size_t instances = 0;                  // of the filter's range
  std::int64_t gpu_ns = 0;                    // summed over work and migrations
  std::int64_t calls = 0;

  // Zero for what did not occur.
  [[nodiscard]] Amount Of(const AmountKey& key) const;
  [[nodiscard]] bool Has(AmountKind kind) const;
  // Of the copies and memsets whose size is known.
  [[nodiscard]] std::int64_t MemoryBytes() const;
  // What that many of its instances would hold on average, rounded up.
  [[nodiscard]] Amounts CutTo(std::size_t fewer) const;
};

Amounts AmountsOf(const Selection& selection);

}  // namespace gpuprof::impl
