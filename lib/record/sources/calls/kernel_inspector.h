// Learns a kernel's true name, occupancy and local memory, which its record does not reliably give.
#pragma once

#include <cupti.h>

#include <array>
#include <atomic>
#include <cstdint>
#include <optional>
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

KernelLaunch LaunchOf(const cuLaunchKernelEx_params& launch, CUcontext context);
KernelLaunch LaunchOf(const CUDA_KERNEL_NODE_PARAMS& node);

inline KernelLaunch LaunchOf(CallRole role, const CUpti_CallbackData& call) {
  if (role == CallRole::kLaunchEx)
    return LaunchOf(*static_cast<const cuLaunchKernelEx_params*>(call.functionParams),
                    call.context);
  // A cooperative launch's parameters begin alike.
  const auto& launch = *static_cast<const cuLaunchCooperativeKernel_params*>(call.functionParams);
  return {launch.f, call.context, launch.blockDimX * launch.blockDimY * launch.blockDimZ,
          launch.sharedMemBytes};
}

// Thread-safe, and takes no lock.
class KernelInspector {
 public:
  // One thread's answers so far.
  struct Memo {
    static constexpr int kRecentBits = 7;
    struct Answer {
      KernelLaunch launch;
      const KernelFacts* kernel = nullptr;
    };

    Answer& RecentFor(const KernelLaunch& launch) {
      const std::uint64_t hash = KernelLaunch::Hash()(launch) * 0x9E3779B97F4A7C15;
      return recent[hash >> (64 - kRecentBits)];
    }
    void Forget() { generation = 0; }

    std::uint64_t generation = 0;
    std::unordered_map<KernelLaunch, const KernelFacts*, KernelLaunch::Hash> known;
    // Between two launches a real program empties the CPU's cache, and a look into `known` would
    // miss it three times.
    std::array<Answer, 1 << kRecentBits> recent;
  };

  KernelInspector(const DriverQueries& queries, CudaFacts& facts)
      : queries_(queries), facts_(facts) {}

  // `name` may be null. The result is null if the kernel's name cannot be had.
  const KernelFacts* Inspect(const KernelLaunch& launch, const char* name, Memo& memo) {
    const Memo::Answer& recent = memo.RecentFor(launch);
    const bool current = memo.generation == generation_.load(std::memory_order_acquire);
    return current && recent.launch == launch ? recent.kernel : LookUp(launch, name, memo);
  }

  // Modules that were loaded before CUPTI attached were not seen, so each kernel's is asked.
  void OnAttach(bool cuda_had_started);
  // After a change that makes handles mean other kernels, or changes occupancy.
  void ForgetAnswers() { ++generation_; }
  void OnSetAttribute(const CUpti_CallbackData& call);

 private:
  const KernelFacts* LookUp(const KernelLaunch& launch, const char* name, Memo& memo);
  const KernelFacts* Ask(const KernelLaunch& launch, const char* name);
  [[nodiscard]] std::uint32_t ResidentBlocks(const KernelLaunch& launch) const;
  [[nodiscard]] std::optional<std::uint32_t> LocalBytes(CUfunction function) const;
  [[nodiscard]] bool HasDeviceRuntime(CUfunction function) const;

  const DriverQueries& queries_;
  CudaFacts& facts_;
  std::atomic<std::uint64_t> generation_{1};
  std::atomic<bool> modules_unseen_{false};
  // Libraries set a kernel's carve-out before each launch, and only a change matters.
  std::array<std::atomic<std::uint64_t>, 1024> carve_outs_{};
};

}  // namespace gpuprof::impl
