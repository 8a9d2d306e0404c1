// The bytes and FLOPs that ranges declared, and the most that a device can do of either.
#pragma once

#include <cstdint>
#include <optional>
#include <utility>

#include "absl/container/flat_hash_map.h"
#include "lib/analyze/model.h"

namespace gpuprof::impl {

// For one process.
class DeclaredWork {
 public:
  DeclaredWork(const Model& model, const Process& process);

  // Nothing if it declared none of that type.
  [[nodiscard]] std::optional<double> Of(const RangeEvent& range, DeclaredType type) const;

 private:
  // By the range's id and the type.
  absl::flat_hash_map<std::pair<std::uint64_t, std::uint32_t>, double> amounts_;
};

// Per second, of the devices with these bits together: DRAM's bytes, or FP32 operations without
// tensor cores. Nothing if that of one is unknown.
std::optional<double> PeakRate(const Process& process, std::uint64_t devices, DeclaredType type);

inline constexpr char kNoPeakNote[] =
    "The device's peak is unknown: the trace lacks its clocks, or this release does not know its "
    "architecture. Bound the rate itself.";

}  // namespace gpuprof::impl
