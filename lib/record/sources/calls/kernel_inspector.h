// Learns a kernel's true name and its occupancy, which its record does not reliably give.
#pragma once

#include <atomic>
#include <cstdint>
#include <unordered_map>

#include "lib/record/sources/calls/driver_queries.h"
#include "lib/record/sources/facts/cuda_facts.h"

namespace gpuprof::impl {

struct KernelLaunch {
  CUfunction function = nullptr;  // or a CUkernel, as the runtime passes
  CUcontext context = nullptr;
  std::uint32_t block_threads = 0;
  std::uint32_t dynamic_shared_bytes = 0;
  bool own_carve_out = false;  // the launch overrides the kernel's, so CUDA's answer would not hold

  bool operator==(const KernelLaunch& other) const {
    return function == other.function && context == other.context &&
           block_threads == other.block_threads &&
           dynamic_shared_bytes == other.dynamic_shared_bytes &&
           own_carve_out == other.own_carve_out;
  }
  struct Hash {
    std::size_t operator()(const KernelLaunch& launch) const noexcept {
      return reinterpret_cast<std::uintptr_t>(launch.function) + launch.block_threads +
             launch.dynamic_shared_bytes;
    }
  };
};

KernelLaunch LaunchOf(CallRole role, const CUpti_CallbackData& call);
KernelLaunch LaunchOf(const CUDA_KERNEL_NODE_PARAMS& node);

// Thread-safe, and takes no lock.
class KernelInspector {
 public:
  // One thread's answers so far.
  struct Memo {
    std::uint64_t generation = 0;
    KernelLaunch last_launch;
    const KernelFacts* last_facts = nullptr;
    std::unordered_map<KernelLaunch, const KernelFacts*, KernelLaunch::Hash> known;
  };

  KernelInspector(const DriverQueries& queries, CudaFacts& facts)
      : queries_(queries), facts_(facts) {}

  // `name` may be null. The result is null if the kernel's name cannot be had.
  const KernelFacts* Inspect(const KernelLaunch& launch, const char* name, Memo& memo);

  // Modules that were loaded before CUPTI attached were not seen, so each kernel's is asked.
  void OnAttach(bool cuda_had_started);
  // After a change that makes handles mean other kernels, or changes occupancy.
  void ForgetAnswers() { ++generation_; }
  void OnSetAttribute(const CUpti_CallbackData& call);

 private:
  const KernelFacts* Ask(const KernelLaunch& launch, const char* name);
  [[nodiscard]] std::uint32_t ResidentBlocks(const KernelLaunch& launch) const;
  [[nodiscard]] bool HasDeviceRuntime(CUfunction function) const;

  const DriverQueries& queries_;
  CudaFacts& facts_;
  std::atomic<std::uint64_t> generation_{1};
  std::atomic<bool> modules_unseen_{false};
  // Libraries set a kernel's carve-out before each launch, and only a change matters.
  std::array<std::atomic<std::uint64_t>, 1024> carve_outs_{};
};

}  // namespace gpuprof::impl
