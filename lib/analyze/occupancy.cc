#include "lib/analyze/occupancy.h"

#include <algorithm>

#include "absl/strings/str_cat.h"

namespace gpuprof::impl {
namespace {

std::int64_t RoundUp(std::int64_t value, std::int64_t unit) {
  return (value + unit - 1) / unit * unit;
}

}  // namespace

std::optional<Occupancy> OccupancyOf(const Shape& kernel, const DeviceInfo* device) {
  constexpr std::int64_t kWarpThreads = 32;
  constexpr std::int64_t kRegisterUnit = 256;
  if (device == nullptr || device->warps_per_sm == 0 || device->blocks_per_sm == 0 ||
      device->registers_per_sm == 0)
    return std::nullopt;
  if (std::max({kernel.block_x, kernel.block_y, kernel.block_z}) > (1 << 16)) return std::nullopt;
  const std::int64_t warps =
      RoundUp(std::int64_t{kernel.block_x} * kernel.block_y * kernel.block_z, kWarpThreads) /
      kWarpThreads;
  if (warps == 0) return std::nullopt;

  // Each of an SM's partitions has its own registers, and a warp lives in one.
  const std::int64_t partitions = device->compute_major == 6 && device->compute_minor == 0 ? 2 : 4;
  const std::int64_t warp_registers = RoundUp(kernel.registers * kWarpThreads, kRegisterUnit);
  const std::int64_t by_registers = warp_registers == 0 ? INT64_MAX
                                                        : device->registers_per_sm / partitions /
                                                              warp_registers * partitions / warps;
  // From Ampere on, the driver keeps 1 KiB of shared memory for each block.
  const bool ampere = device->compute_major >= 8;
  const std::int64_t shared = RoundUp(
      std::int64_t{kernel.static_shared_bytes} + kernel.dynamic_shared_bytes + (ampere ? 1024 : 0),
      ampere ? 128 : 256);
  const std::int64_t by_shared = shared == 0 ? INT64_MAX : device->shared_bytes_per_sm / shared;
  const std::int64_t by_size =
      std::min<std::int64_t>(device->warps_per_sm / warps, device->blocks_per_sm);

  Occupancy occupancy;
  occupancy.blocks_per_sm = std::min({by_registers, by_shared, by_size});
  occupancy.fraction = static_cast<double>(occupancy.blocks_per_sm * warps) / device->warps_per_sm;
  for (const auto& [blocks, name] :
       {std::pair(by_registers, "registers"), std::pair(by_shared, "shared memory"),
        std::pair(by_size, "block size")}) {
    if (blocks == occupancy.blocks_per_sm)
      absl::StrAppend(&occupancy.limit, occupancy.limit.empty() ? "" : " and ", name);
  }
  if (occupancy.fraction >= 1) occupancy.limit = "none";
  return occupancy;
}

}  // namespace gpuprof::impl
