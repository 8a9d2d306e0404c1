#include "lib/analyze/compute_overlap.h"

#include <algorithm>
#include <tuple>

namespace gpuprof::impl {

std::int64_t ComputeOverlap::Device::ComputedBy(std::int64_t time) const {
  return computed_ns - std::max<std::int64_t>(0, computes_until - time);
}

void ComputeOverlap::EndTransfers(Device& device, std::int64_t by_ns) {
  for (; !device.running.empty() && device.running.top().first <= by_ns; device.running.pop()) {
    Transfer& transfer = transfers_[device.running.top().second];
    transfer.computed_by_end = device.ComputedBy(transfer.end);
  }
}

void ComputeOverlap::AddCompute(std::uint32_t device, const Event& kernel) {
  if (!kernel.timed()) return;
  Device& state = devices_[device];
  EndTransfers(state, kernel.start);
  if (kernel.end <= state.computes_until) return;
  state.computed_ns += kernel.end - std::max(kernel.start, state.computes_until);
  state.computes_until = kernel.end;
}

void ComputeOverlap::AddCommunication(std::uint32_t device, const Event& kernel) {
  Transfer& transfer = transfers_.emplace_back();
  if (!kernel.timed()) return;
  Device& state = devices_[device];
  transfer = {device, true, kernel.start, kernel.end, state.ComputedBy(kernel.start)};
  state.running.emplace(kernel.end, transfers_.size() - 1);
}

std::vector<ComputeOverlap::Transfer> ComputeOverlap::Finish() && {
  for (auto& [id, device] : devices_) EndTransfers(device, INT64_MAX);
  return std::move(transfers_);
}

std::vector<ComputeOverlap::Transfer> UnionOf(std::vector<ComputeOverlap::Transfer> transfers) {
  std::sort(transfers.begin(), transfers.end(), [](const auto& a, const auto& b) {
    return std::tie(a.device, a.start) < std::tie(b.device, b.start);
  });
  std::vector<ComputeOverlap::Transfer> spans;
  for (const ComputeOverlap::Transfer& next : transfers) {
    const bool overlaps =
        !spans.empty() && spans.back().device == next.device && next.start <= spans.back().end;
    if (!overlaps) {
      spans.push_back(next);
    } else if (next.end > spans.back().end) {
      spans.back().end = next.end;
      spans.back().computed_by_end = next.computed_by_end;
    }
  }
  return spans;
}

}  // namespace gpuprof::impl
