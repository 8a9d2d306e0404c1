#include "lib/analyze/fault_traffic.h"

#include <algorithm>
#include <map>
#include <utility>

#include "absl/container/flat_hash_map.h"

namespace gpuprof::impl {
namespace {

constexpr int kBlockBits = 16;
constexpr std::int64_t kPageBlockBytes = 1 << kBlockBits;
constexpr std::uint64_t kMaxBlocksPerEvent = 64;  // the driver moves at most 2 MiB at once

struct Block {
  bool on_device = false;
  std::int64_t round_trips = 0;
  std::int64_t fetched_bytes = 0;  // by the host's faults, since any of it last went to a GPU
};

// What the runs of one kernel brought to the GPU.
struct Pulls {
  std::int64_t bytes = 0;
  const Event* first = nullptr;
  const Event* last = nullptr;
};

class Tracker {
 public:
  void Migrate(const Shape& shape, const MemoryEvent& event, const MemoryMap::Region& region,
               std::int64_t bytes) {
    const bool by_fault = shape.flags != kByUser;
    const std::uint64_t first = std::max(event.address, region.address) >> kBlockBits;
    const auto blocks =
        std::min((static_cast<std::uint64_t>(bytes) + (1 << kBlockBits) - 1) >> kBlockBits,
                 kMaxBlocksPerEvent);
    for (std::uint64_t index = first; index < first + blocks; ++index) {
      Block& block = blocks_[index];
      const bool came_back = block.on_device && shape.type == kUmToHost;
      block.on_device = shape.type == kUmToDevice;
      if (came_back && by_fault)
        traffic_.round_trips = std::max(traffic_.round_trips, ++block.round_trips);
      if (block.on_device) block.fetched_bytes = 0;
      if (!block.on_device && by_fault) block.fetched_bytes += std::min(bytes, kPageBlockBytes);
      traffic_.fetches_in_a_row =
          std::max(traffic_.fetches_in_a_row, block.fetched_bytes / kPageBlockBytes);
    }
    if (shape.type == kUmToHost && by_fault && shape.flags != kByDriver) wanted_back_ = true;
    if (shape.type == kUmToDevice) AddTo(bytes_away_, bytes);
    if (shape.type == kUmToHost) bytes_away_ -= std::min(bytes_away_, bytes);
    if (!by_fault) return;
    AddTo(shape.type == kUmToDevice ? traffic_.to_device_bytes : traffic_.to_host_bytes, bytes);
    if (shape.type == kUmToDevice) ++traffic_.to_device_pieces;
    Stall(event);
  }
  void Pull(const std::string& name, const Event& kernel, std::int64_t bytes) {
    Pulls& pulls = kernels_.try_emplace(name, Pulls{0, &kernel}).first->second;
    AddTo(pulls.bytes, bytes);
    pulls.last = &kernel;
  }
  void Stall(const Event& event) {
    if (event.timed()) stalled_.Add(event.start, event.end);
  }
  void Thrash() { ++traffic_.thrashes; }
  void Throttle(const Event& event) {
    if (event.timed()) throttled_.Add(event.start, event.end);
  }
  // Faults before any page left are first touches, such as the loop that fills the memory.
  void CpuFault(std::uint64_t instruction) {
    if (blocks_.empty()) return;
    ++instructions_[instruction];
    wanted_back_ = true;
  }

  // Whether pages that were seen to go to the GPU may still be there.
  [[nodiscard]] bool Brought(std::uint64_t address) const {
    return bytes_away_ > 0 && blocks_.contains(address >> kBlockBits);
  }

  FaultTraffic Finish(std::uint32_t region) {
    traffic_.region = region;
    // Memory that the driver only ever dragged along is a bystander of its neighbour's ping-pong.
    if (!wanted_back_) traffic_.round_trips = 0;
    traffic_.stalled_ns = stalled_.busy();
    traffic_.throttled_ns = throttled_.busy();
    const auto by_weight = [](const auto& a, const auto& b) {
      return a.second.bytes < b.second.bytes;
    };
    if (!kernels_.empty()) {
      const Pulls& most = std::max_element(kernels_.begin(), kernels_.end(), by_weight)->second;
      traffic_.kernel = most.last;
      traffic_.first_kernel = most.first;
    }
    const auto by_count = [](const auto& a, const auto& b) { return a.second < b.second; };
    if (!instructions_.empty())
      traffic_.instruction =
          std::max_element(instructions_.begin(), instructions_.end(), by_count)->first;
    return traffic_;
  }

 private:
  FaultTraffic traffic_;
  std::int64_t bytes_away_ = 0;
  bool wanted_back_ = false;
  BusyTime stalled_, throttled_;
  absl::flat_hash_map<std::uint64_t, Block> blocks_;
  std::map<std::string_view, Pulls> kernels_;
  std::map<std::uint64_t, std::int64_t> instructions_;
};

}  // namespace

std::vector<FaultTraffic> FaultTrafficOf(const Selection& selection, const Process& process) {
  const Model& model = selection.model();
  std::map<std::uint32_t, Tracker> trackers;
  Selection::Tester tester(selection, process);
  for (const MemoryEvent& event : process.um) {
    const Shape& shape = model.ShapeOf(event);
    const auto shares = process.memory.SharesOf(process.um.IndexOf(event));
    // The host pulls pages back outside any kernel, and often in another range. Without those
    // returns, a filter would make ping-pong look like a missing prefetch.
    const auto is_return = [&] {
      return (shape.type == kUmToHost || shape.type == kUmCpuFault) &&
             selection.InTime(event) == Match::kYes &&
             trackers[shares[0].region].Brought(event.address);
    };
    if (!tester.Keeps(Kind::kUm, event) && !is_return()) continue;
    const auto kernels = process.memory.KernelsOf(process.um.IndexOf(event));
    if (shape.type == kUmCpuFault) trackers[shares[0].region].CpuFault(event.value);
    if (shape.type == kUmGpuFault) trackers[shares[0].region].Stall(event);
    if (shape.type == kUmThrashing) trackers[shares[0].region].Thrash();
    if (shape.type == kUmThrottling) trackers[shares[0].region].Throttle(event);
    if (shape.type != kUmToDevice && shape.type != kUmToHost) continue;
    for (const MemoryMap::Share& share : shares) {
      Tracker& tracker = trackers[share.region];
      tracker.Migrate(shape, event, process.memory.regions()[share.region], share.bytes);
      if (kernels.empty()) continue;
      const Event& kernel = process.kernels[kernels[0]];
      tracker.Pull(model.KernelOf(kernel).full, kernel, share.bytes);
    }
  }
  std::vector<FaultTraffic> traffic;
  traffic.reserve(trackers.size());
  for (auto& [region, tracker] : trackers) traffic.push_back(tracker.Finish(region));
  return traffic;
}

}  // namespace gpuprof::impl
