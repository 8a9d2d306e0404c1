// One side of a comparison: how much of each kernel, operation and range a trace holds.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <utility>

#include "lib/analyze/assessment.h"
#include "lib/analyze/selection.h"

namespace gpuprof::impl {

// In the order of their names, which is that of tied rows.
enum class AmountKind { kKernel, kMemory, kMigration, kRange, kRangeWork, kTotal };
const char* NameOf(AmountKind kind);

struct Amount {
  std::int64_t count = 0;
  std::int64_t ns = 0;
  std::optional<std::int64_t> bytes{};  // of memory operations whose size is known
};

using AmountKey = std::pair<AmountKind, std::string>;

struct Amounts {
  static AmountKey TotalKey() { return {AmountKind::kTotal, "kernels, copies and memsets"}; }

  std::map<AmountKey, Amount> by_key;
  std::map<AmountKind, Assessment> coverage;  // of every kind

  // Zero for what did not occur.
  [[nodiscard]] Amount Of(const AmountKey& key) const;
};

Amounts AmountsOf(const Selection& selection);

}  // namespace gpuprof::impl
