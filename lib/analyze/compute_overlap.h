// How much of each of NCCL's kernels is hidden by compute on the same GPU. It takes one pass, and
// keeps nothing of the compute kernels.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <queue>
#include <utility>
#include <vector>

#include "lib/analyze/events.h"

namespace gpuprof::impl {

class ComputeOverlap {
 public:
  struct Transfer {
    std::uint32_t device = 0;
    bool timed = false;
    std::int64_t start = 0, end = 0;
    // For how long the device had computed in all, at those two times.
    std::int64_t computed_by_start = 0, computed_by_end = 0;

    [[nodiscard]] std::int64_t duration() const { return end - start; }
    [[nodiscard]] std::int64_t hidden_ns() const { return computed_by_end - computed_by_start; }
  };

  // Both sorts of kernel come together, in order of their starts.
  void AddCompute(std::uint32_t device, const Event& kernel);
  void AddCommunication(std::uint32_t device, const Event& kernel);

  // One for each AddCommunication, in that order.
  std::vector<Transfer> Finish() &&;

 private:
  struct Device {
    std::int64_t computed_ns = 0;     // by all the kernels so far
    std::int64_t computes_until = 0;  // without a pause since the latest one's start
    using End = std::pair<std::int64_t, std::size_t>;  // a time, and a transfer's place
    std::priority_queue<End, std::vector<End>, std::greater<>> running;

    // `time` is no earlier than the latest kernel's start.
    [[nodiscard]] std::int64_t ComputedBy(std::int64_t time) const;
  };

  void EndTransfers(Device& device, std::int64_t by_ns);

  std::map<std::uint32_t, Device> devices_;
  std::vector<Transfer> transfers_;
};

// Merges those that overlap on one device. All must be timed.
std::vector<ComputeOverlap::Transfer> UnionOf(std::vector<ComputeOverlap::Transfer> transfers);

}  // namespace gpuprof::impl
