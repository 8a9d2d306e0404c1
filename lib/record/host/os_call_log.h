// What libgpuprof_osrt.so, which `gpuprof run --osrt` preloads, shares with the recorder.
#pragma once

#include <atomic>
#include <cstdint>

namespace gpuprof::impl {

// A ring for all threads. Writing takes no lock and no memory, so a signal handler may interrupt
// a writer and write too. There is one reader. All zeros is an empty ring that is off.
struct OsCallLog {
  // Rises when this struct changes, since the two libraries may be of different releases.
  static constexpr std::uint32_t kLayout = 1;
  static constexpr std::uint64_t kCapacity = 1 << 17;
  // Shorter calls did not hold their thread up. nsys leaves out the same.
  static constexpr std::int64_t kShortestNs = 1000;

  struct Call {
    std::int64_t start_ns;  // CLOCK_MONOTONIC
    std::int64_t end_ns;
    const char* name;
    const void* caller;
    std::uint32_t thread;
  };
  struct Slot {
    Call call;
    std::atomic<std::uint64_t> written_up_to;  // one past the position of `call`, once it is whole
  };

  void Write(const Call& call) {
    std::uint64_t at = taken.load(std::memory_order_relaxed);
    do {
      if (at >= read.load(std::memory_order_acquire) + kCapacity) {
        ++lost;
        return;
      }
    } while (!taken.compare_exchange_weak(at, at + 1));
    slots[at % kCapacity].call = call;
    slots[at % kCapacity].written_up_to.store(at + 1, std::memory_order_release);
  }

  // Calls fn(call) for each, up to the first that is still being written.
  template <class F>
  void Drain(F fn) {
    const std::uint64_t end = taken;
    for (std::uint64_t at = read; at < end; read.store(++at, std::memory_order_release)) {
      const Slot& slot = slots[at % kCapacity];
      if (slot.written_up_to.load(std::memory_order_acquire) != at + 1) return;
      fn(slot.call);
    }
  }

  std::atomic<bool> on;
  alignas(64) std::atomic<std::uint64_t> taken;
  alignas(64) std::atomic<std::uint64_t> read;
  std::atomic<std::uint64_t> lost;
  Slot slots[kCapacity];
};

}  // namespace gpuprof::impl

// These are null unless the library is preloaded. The first returns null for another layout.
extern "C" {
[[gnu::weak, gnu::visibility("default")]] gpuprof::impl::OsCallLog* gpuprof_internal_os_calls(
    std::uint32_t layout);
[[gnu::weak, gnu::visibility("default")]] void gpuprof_internal_ignore_os_calls_of_thread();
}
