#include "lib/analyze/declared_work.h"

namespace gpuprof::impl {
namespace {

// As in the table of arithmetic throughput in CUDA's programming guide; 0 for a later architecture.
int Fp32LanesPerSm(const DeviceInfo& device) {
  switch (device.compute_major) {
    case 6:
    case 8:
      return device.compute_minor == 0 ? 64 : 128;
    case 7:
      return 64;
    case 5:
    case 9:
    case 10:
    case 11:
    case 12:
      return 128;
    default:
      return 0;
  }
}

double PeakRateOfDevice(const DeviceInfo& device, DeclaredType type) {
  if (type == kDeclaredBytes) return static_cast<double>(device.memory_bytes_per_second);
  constexpr double kFlopsPerMultiplyAdd = 2;
  return kFlopsPerMultiplyAdd * Fp32LanesPerSm(device) * device.multiprocessors *
         static_cast<double>(device.clock_hz);
}

}  // namespace

DeclaredWork::DeclaredWork(const Model& model, const Process& process) {
  for (const MemoryEvent& row : process.Of<MemoryEvent>(Kind::kDeclaredWork))
    amounts_[{row.address, model.ShapeOf(row).type}] += static_cast<double>(row.value);
}

std::optional<double> DeclaredWork::Of(const RangeEvent& range, DeclaredType type) const {
  const auto found = amounts_.find(std::pair<std::uint64_t, std::uint32_t>(range.id, type));
  return found == amounts_.end() ? std::nullopt : std::optional(found->second);
}

std::optional<double> PeakRate(const Process& process, std::uint64_t devices, DeclaredType type) {
  const bool has_unnumbered = (devices >> 63) != 0;
  if (devices == 0 || has_unnumbered) return std::nullopt;
  double total = 0;
  for (std::uint32_t id = 0; (devices >> id) != 0; ++id) {
    if ((devices >> id & 1) == 0) continue;
    const DeviceInfo* device = process.Device(id);
    const double peak = device != nullptr ? PeakRateOfDevice(*device, type) : 0;
    if (peak == 0) return std::nullopt;
    total += peak;
  }
  return total;
}

}  // namespace gpuprof::impl
