#include "lib/record/host/clock.h"

#include <algorithm>
#include <cstdlib>
#include <fstream>
#include <string>

#if defined(__x86_64__)
#include <cpuid.h>
#endif

namespace gpuprof::impl {
namespace {

bool CpuCounterIsSteady() {
#if defined(__x86_64__)
  unsigned eax = 0, ebx = 0, ecx = 0, edx = 0;
  const bool invariant =
      __get_cpuid(0x80000007, &eax, &ebx, &ecx, &edx) != 0 && (edx & 1U << 8) != 0;
  // The kernel withdraws the counter if it finds that the cores disagree. Virtual machines may hide
  // the CPU's own promise, and then it is enough that the kernel keeps time by it.
  const std::string folder = "/sys/devices/system/clocksource/clocksource0/";
  std::ifstream sources(folder + (invariant ? "available_clocksource" : "current_clocksource"));
  for (std::string source; sources >> source;) {
    if (source == "tsc") return true;
  }
#endif
  return false;
}

}  // namespace

bool Instant::SteppedSince(const Instant& earlier) const {
  const std::int64_t elapsed = steady_ns - earlier.steady_ns;
  // NTP slews a clock by at most 0.05%.
  return std::abs(trace_ns - earlier.trace_ns - elapsed) > 100000 + std::abs(elapsed) / 1000;
}

void TickConverter::Add(const Instant& instant) {
  constexpr std::size_t kKept = 64;
  if (spans_.empty()) {
    first_ = instant;
    spans_.push_back({instant});
    return;
  }
  const Instant last = latest();
  if (instant.ticks <= last.ticks) return;
  const auto rate = [&](std::int64_t ns, const Instant& since) {
    return static_cast<double>(ns) / static_cast<double>(instant.ticks - since.ticks);
  };
  const std::int64_t elapsed = instant.SteppedSince(last) ? instant.steady_ns - last.steady_ns
                                                          : instant.trace_ns - last.trace_ns;
  spans_.back().ns_per_tick = rate(elapsed, last);
  lifetime_ns_per_tick_ = rate(instant.steady_ns - first_.steady_ns, first_);
  spans_.push_back({instant, lifetime_ns_per_tick_});
  if (spans_.size() > kKept) spans_.erase(spans_.begin());
}

void TickConverter::Rebase(const Instant& now) {
  for (Span& span : spans_) span.from.trace_ns = now.TraceNsAt(span.from.steady_ns);
}

void Clock::Start() {
  const MutexLock lock(mutex_);
  if (started_) return;
  started_ = true;
  cpu_counter_ = CpuCounterIsSteady();
  converter_.Add(Now());
}

void Clock::SetTraceClock(clockid_t clock) {
  const MutexLock lock(mutex_);
  if (trace_clock_.exchange(clock) != clock) converter_.Rebase(Now());
}

Instant Clock::Now() const {
  // The tightest of three, in case the thread is preempted.
  Instant best;
  std::int64_t least = INT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::int64_t before = Ticks();
    const std::int64_t trace_ns = TraceNs();
    const std::int64_t after = Ticks();
    const std::int64_t steady_ns = ClockNs(CLOCK_MONOTONIC);
    const std::int64_t width = Ticks() - before;
    if (width >= least) continue;
    least = width;
    best = {before + (after - before) / 2, steady_ns, trace_ns};
  }
  return best;
}

std::int64_t Clock::WallMinusTraceNs() const {
  return trace_clock_ == CLOCK_REALTIME ? 0 : ClockNs(CLOCK_REALTIME) - TraceNs();
}

TickConverter Clock::Calibrate() {
  const MutexLock lock(mutex_);
  converter_.Add(Now());
  return converter_;
}

}  // namespace gpuprof::impl
