// What may have changed the times of runs: throttling, and other processes on the GPU.
#pragma once

#include <gpuprof/status.h>

#include <cstddef>
#include <map>
#include <set>
#include <string>
#include <vector>

#include "lib/record/bench/live_contexts.h"

namespace gpuprof::impl {

// The worst that any look has seen.
class Disturbances {
 public:
  // Asks NVML about the contexts' GPUs, and gives up on it at the deadline.
  void Look(const std::vector<LiveContext>& contexts, Deadline deadline);
  void NoteBlindSpot(const Status& why);

  // A sentence for each throttled GPU, and for each shared one.
  [[nodiscard]] std::vector<std::string> Notes() const;
  // Why some may have gone unseen; ok if none can have.
  [[nodiscard]] const Status& blind_spot() const { return blind_spot_; }

 private:
  struct Seen {
    std::set<std::string> throttle_causes;
    std::size_t other_processes = 0;
  };
  void LookAt(const LiveContext& context);

  std::map<int, Seen> by_device_;
  Status blind_spot_;
  bool hung_ = false;
};

}  // namespace gpuprof::impl
