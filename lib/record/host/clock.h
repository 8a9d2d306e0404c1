// The CPU's counter, which ranges read because it is cheap, and its conversion to CUPTI's clock.
#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>
#include <deque>

#if defined(__x86_64__)
#include <x86intrin.h>
#endif

namespace gpuprof::impl {

inline std::int64_t ClockNs(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * std::int64_t{1000000000} + time.tv_nsec;
}

// Decides, once, whether the CPU's counter is steady. Call it before the first Ticks.
void ChooseTicks();
extern std::atomic<bool> cpu_counter_is_steady;

inline std::int64_t Ticks() {
#if defined(__x86_64__)
  if (cpu_counter_is_steady.load(std::memory_order_relaxed))
    return static_cast<std::int64_t>(__rdtsc());
#endif
  return ClockNs(CLOCK_MONOTONIC);
}

// The three clocks at one instant.
struct ClockPair {
  std::int64_t ticks = 0;
  std::int64_t steady_ns = 0;  // CLOCK_MONOTONIC
  std::int64_t trace_ns = 0;   // CUPTI's clock

  static ClockPair Now(clockid_t trace_clock);
  // Whether CUPTI's clock was set, as opposed to slewed, between the two.
  [[nodiscard]] bool SteppedSince(const ClockPair& earlier) const;
};

// Interpolates between the latest pairs. Not thread-safe.
class TickConverter {
 public:
  void Add(const ClockPair& pair);
  // Needs two pairs.
  [[nodiscard]] std::int64_t ToNs(std::int64_t ticks) const;

 private:
  struct Span {
    ClockPair from;
    double ns_per_tick = 1;
  };
  std::deque<Span> spans_;
};

}  // namespace gpuprof::impl
