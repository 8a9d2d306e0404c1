#include "lib/analyze/occupancy.h"

#include <algorithm>

#include "absl/strings/str_cat.h"
#include "lib/analyze/provenance.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kWarpThreads = 32;

std::int64_t RoundUp(std::int64_t value, std::int64_t unit) {
  return (value + unit - 1) / unit * unit;
}

// 0 for a block that no GPU could run.
std::int64_t WarpsPerBlock(const Shape& kernel) {
  if (std::max({kernel.block_x, kernel.block_y, kernel.block_z}) > (1 << 16)) return 0;
  const std::int64_t threads = std::int64_t{kernel.block_x} * kernel.block_y * kernel.block_z;
  return RoundUp(threads, kWarpThreads) / kWarpThreads;
}

// A recorder that asks CUDA leaves the answer out only where it could not get one.
bool CudaDidNotSay(const Shape& kernel, const Process& process) {
  return kernel.resident_blocks == 0 && FillsFieldsSince11(process);
}

// From registers, shared memory at the largest carve-out, and the block's size.
std::optional<Occupancy> Compute(const Shape& kernel, std::int64_t warps,
                                 const DeviceInfo* device) {
  constexpr std::int64_t kRegisterUnit = 256;
  if (device->blocks_per_sm == 0 || device->registers_per_sm == 0) return std::nullopt;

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

  const std::int64_t fit = std::min({by_registers, by_shared, by_size});
  Occupancy occupancy;
  occupancy.blocks_per_sm = static_cast<double>(fit);
  occupancy.upper_bound = true;
  for (const auto& [blocks, name] :
       {std::pair(by_registers, "registers"), std::pair(by_shared, "shared memory"),
        std::pair(by_size, "block size")}) {
    if (blocks == fit)
      absl::StrAppend(&occupancy.limit, occupancy.limit.empty() ? "" : " and ", name);
  }
  return occupancy;
}

// CUDA gives no reason, so the computed one holds where the two agree.
Occupancy FromCuda(const Shape& kernel, const DeviceInfo& device,
                   const std::optional<Occupancy>& computed) {
  Occupancy occupancy;
  occupancy.blocks_per_sm = static_cast<double>(kernel.resident_blocks) / device.multiprocessors;
  if (!computed || occupancy.blocks_per_sm > computed->blocks_per_sm) {
    occupancy.limit = "unknown";
  } else if (occupancy.blocks_per_sm < computed->blocks_per_sm) {
    occupancy.limit = "barriers, carve-out or clusters";
  } else {
    occupancy.limit = computed->limit;
  }
  return occupancy;
}

}  // namespace

std::optional<Occupancy> OccupancyOf(const Shape& kernel, const Process& process) {
  const DeviceInfo* device = process.Device(kernel.device);
  const std::int64_t warps = WarpsPerBlock(kernel);
  if (device == nullptr || device->warps_per_sm == 0 || warps == 0) return std::nullopt;
  if (CudaDidNotSay(kernel, process)) return std::nullopt;
  std::optional<Occupancy> occupancy = Compute(kernel, warps, device);
  if (kernel.resident_blocks != 0) {
    if (device->multiprocessors == 0) return std::nullopt;
    occupancy = FromCuda(kernel, *device, occupancy);
  }
  if (!occupancy) return std::nullopt;
  occupancy->fraction =
      occupancy->blocks_per_sm * static_cast<double>(warps) / device->warps_per_sm;
  if (occupancy->fraction >= 1) occupancy->limit = "none";
  return occupancy;
}

const char* WhyOccupancyIsUnknown(const Shape& kernel, const Process& process) {
  return CudaDidNotSay(kernel, process)
             ? "Occupancy is unknown where CUDA could not be asked at the launch."
             : "Occupancy is unknown where the trace lacks the device's limits.";
}

}  // namespace gpuprof::impl
