// PyTorch runs a backward pass on threads named pt_autograd_N, while the thread that asked for it
// waits. No record names that thread, so this works out which ones it can be.
#pragma once

#include <algorithm>
#include <cstdint>
#include <vector>

namespace gpuprof::impl {

struct Model;
struct Process;

class Waiters {
 public:
  Waiters() = default;
  Waiters(const Model& model, const Process& process);

  [[nodiscard]] bool IsWorker(std::uint32_t thread) const {
    return std::find(workers_.begin(), workers_.end(), thread) != workers_.end();
  }
  // The one thread that can be waiting at this time, or kNone if several can, or none.
  [[nodiscard]] std::uint32_t At(std::int64_t time) const;

 private:
  struct Step {
    std::int64_t time;
    std::uint32_t thread;
  };

  std::vector<std::uint32_t> workers_;
  std::vector<Step> steps_;
};

}  // namespace gpuprof::impl
