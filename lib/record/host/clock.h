// The recorder's one clock. Application threads read the CPU's counter, because it is cheap, and
// their ticks are converted later to the clock that CUPTI's records are on.
#pragma once

#include <atomic>
#include <cstdint>
#include <ctime>
#include <vector>

#include "lib/base/mutex.h"

#if defined(__x86_64__)
#include <x86intrin.h>
#endif

namespace gpuprof::impl {

inline std::int64_t ClockNs(clockid_t clock) {
  timespec time{};
  clock_gettime(clock, &time);
  return time.tv_sec * std::int64_t{1000000000} + time.tv_nsec;
}

// One moment on three scales.
struct Instant {
  std::int64_t ticks = 0;
  std::int64_t steady_ns = 0;  // CLOCK_MONOTONIC
  std::int64_t trace_ns = 0;   // CUPTI's clock

  // Whether CUPTI's clock was set, as opposed to slewed, between the two.
  [[nodiscard]] bool SteppedSince(const Instant& earlier) const;
  // CUPTI's time at another moment, if its clock was not set in between.
  [[nodiscard]] std::int64_t TraceNsAt(std::int64_t other_steady_ns) const {
    return trace_ns + (other_steady_ns - steady_ns);
  }
};

// Interpolates between the latest Instants.
class TickConverter {
 public:
  void Add(const Instant& instant);
  // For when the trace's clock turns out to be another one.
  void Rebase(const Instant& now);
  // Both need an Instant, and ToNs is good for ticks up to the latest.
  [[nodiscard]] const Instant& latest() const { return spans_.back().from; }
  [[nodiscard]] std::int64_t ToNs(std::int64_t ticks) const;

 private:
  struct Span {
    Instant from;
    double ns_per_tick = 1;
  };
  std::vector<Span> spans_;
  Instant first_;
  double lifetime_ns_per_tick_ = 1;
};

inline std::int64_t TickConverter::ToNs(std::int64_t ticks) const {
  auto span = spans_.rbegin();
  while (span->from.ticks > ticks && span + 1 != spans_.rend()) ++span;
  // A short span's rate is too rough to carry beyond it, to the start of a long call.
  const double rate = ticks < span->from.ticks ? lifetime_ns_per_tick_ : span->ns_per_tick;
  return span->from.trace_ns +
         static_cast<std::int64_t>(static_cast<double>(ticks - span->from.ticks) * rate);
}

// Thread-safe.
class Clock {
 public:
  // Chooses what ticks are, and takes the first Instant. Call it before the first Ticks.
  void Start();
  // CUPTI's clock is known only once it is attached.
  void SetTraceClock(clockid_t clock);

  [[nodiscard]] std::int64_t Ticks() const {
#if defined(__x86_64__)
    if (cpu_counter_.load(std::memory_order_relaxed)) return static_cast<std::int64_t>(__rdtsc());
#endif
    return ClockNs(CLOCK_MONOTONIC);
  }
  [[nodiscard]] std::int64_t TraceNs() const { return ClockNs(trace_clock_); }
  [[nodiscard]] Instant Now() const;
  [[nodiscard]] std::int64_t WallMinusTraceNs() const;
  // Takes an Instant, and returns a converter for all ticks so far.
  TickConverter Calibrate();

  Mutex& mutex_for_fork() ABSL_LOCK_RETURNED(mutex_) { return mutex_; }

 private:
  std::atomic<bool> cpu_counter_{false};
  std::atomic<clockid_t> trace_clock_{CLOCK_REALTIME};
  Mutex mutex_;
  bool started_ ABSL_GUARDED_BY(mutex_) = false;
  TickConverter converter_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gpuprof::impl
