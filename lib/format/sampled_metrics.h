// The metrics that rows of kMetricSample hold. A trace names them as here, whatever the chip calls
// them, and lacks those that its chip could not sample. docs/gpu-metrics.md defines each.
#pragma once

#include <cstddef>
#include <cstdint>
#include <iterator>
#include <optional>
#include <string_view>

namespace gpuprof::impl {

enum class Sampled {
  kDramRead,
  kDramWrite,
  kSmActive,
  kWarpsActive,
  kInstructions,
  kIssueActive,
  kTensorActive,
  kBlocks,
  kPcieRead,
  kPcieWrite,
  kL2Active,
  kL1Active,
  kFp64Active,
  kSpecialActive,
  kIntegerActive,
  kContextSwitches,
};

struct SampledRow {
  enum class Unit { kBytes, kCount, kPercent };

  Sampled metric;
  const char* key;   // its name in a trace
  const char* name;  // for people
  Unit unit;         // bytes and counts are totals over the interval, and a percentage is a mean
};

inline constexpr SampledRow kSampledTable[] = {
    {Sampled::kDramRead, "dram_read_bytes", "DRAM read", SampledRow::Unit::kBytes},
    {Sampled::kDramWrite, "dram_write_bytes", "DRAM write", SampledRow::Unit::kBytes},
    {Sampled::kSmActive, "sm_active_percent", "SMs active", SampledRow::Unit::kPercent},
    {Sampled::kWarpsActive, "warps_active_percent", "warps active", SampledRow::Unit::kPercent},
    {Sampled::kInstructions, "instructions", "instructions", SampledRow::Unit::kCount},
    {Sampled::kIssueActive, "issue_percent", "instruction issue", SampledRow::Unit::kPercent},
    {Sampled::kTensorActive, "tensor_percent", "tensor cores", SampledRow::Unit::kPercent},
    {Sampled::kBlocks, "blocks_launched", "blocks launched", SampledRow::Unit::kCount},
    {Sampled::kPcieRead, "pcie_read_bytes", "PCIe read", SampledRow::Unit::kBytes},
    {Sampled::kPcieWrite, "pcie_write_bytes", "PCIe write", SampledRow::Unit::kBytes},
    {Sampled::kL2Active, "l2_percent", "L2 cache", SampledRow::Unit::kPercent},
    {Sampled::kL1Active, "l1_percent", "L1 and shared", SampledRow::Unit::kPercent},
    {Sampled::kFp64Active, "fp64_percent", "FP64 units", SampledRow::Unit::kPercent},
    {Sampled::kSpecialActive, "special_percent", "special functions", SampledRow::Unit::kPercent},
    {Sampled::kIntegerActive, "integer_percent", "integer units", SampledRow::Unit::kPercent},
    {Sampled::kContextSwitches, "context_switch_cycles", "context switching",
     SampledRow::Unit::kCount},
};
inline constexpr std::size_t kSampledCount = std::size(kSampledTable);

constexpr std::size_t IndexOf(Sampled metric) { return static_cast<std::size_t>(metric); }
constexpr const SampledRow& RowOf(Sampled metric) { return kSampledTable[IndexOf(metric)]; }

// Whether the SMs count it, as opposed to the memory system or the front end.
constexpr bool IsOfSms(Sampled metric) {
  switch (metric) {
    case Sampled::kDramRead:
    case Sampled::kDramWrite:
    case Sampled::kBlocks:
    case Sampled::kPcieRead:
    case Sampled::kPcieWrite:
    case Sampled::kL2Active:
    case Sampled::kContextSwitches:
      return false;
    default:
      return true;
  }
}

// None for a metric that a later release added.
inline std::optional<Sampled> SampledWithKey(std::string_view key) {
  for (const SampledRow& row : kSampledTable) {
    if (key == row.key) return row.metric;
  }
  return std::nullopt;
}

}  // namespace gpuprof::impl
