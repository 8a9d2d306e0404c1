// What holds some GPU work back, by its own samples of the GPU metrics.
#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "lib/analyze/sample_tally.h"

namespace gpuprof::impl {

// Each is missing if the chip lacks its metric. Shares are from 0 to 1.
struct SampledRates {
  std::optional<double> dram_bytes_per_second, dram_share;
  // Over the time of its kernels.
  std::optional<double> sm_active, occupancy, tensor_share;
};

struct SampledVerdict {
  enum class Limit { kUnknown, kMemory, kCompute, kLatency, kTooSmall };

  Limit limit = Limit::kUnknown;
  std::string reason;  // a few words, such as "DRAM 91%" or "shares its samples"
  SampledRates rates{};
  std::optional<std::int64_t> resolving_interval_ns{};  // if it is unknown, and one would help

  // "bound by memory"
  [[nodiscard]] const char* words() const;
};

// It is unknown, and has no rates, unless half of the work's sampled time lies in its own samples.
SampledVerdict JudgeSamples(const SampledTotals& totals);

// Why not all of the work's samples are its own, in a few words.
const char* WhySamplesAreNotOwn(const SampledTotals& totals);
// Whether a shorter interval is the kind of thing that could mend that.
bool IntervalMayResolve(const SampledTotals& totals);
// "--gpu-metrics 50us"
std::string GpuMetricsFlag(std::int64_t interval_ns);

}  // namespace gpuprof::impl
