#include "lib/record/host/clock.h"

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

std::atomic<bool> cpu_counter_is_steady{false};

void ChooseTicks() {
  static const bool steady = CpuCounterIsSteady();
  cpu_counter_is_steady = steady;
}

ClockPair ClockPair::Now(clockid_t trace_clock) {
  // The tightest of three, in case the thread is preempted.
  ClockPair best;
  std::int64_t least = INT64_MAX;
  for (int attempt = 0; attempt < 3; ++attempt) {
    const std::int64_t before = Ticks();
    const std::int64_t trace_ns = ClockNs(trace_clock);
    const std::int64_t steady_ns = ClockNs(CLOCK_MONOTONIC);
    const std::int64_t width = Ticks() - before;
    if (width >= least) continue;
    least = width;
    best = {before + width / 2, steady_ns, trace_ns};
  }
  return best;
}

bool ClockPair::SteppedSince(const ClockPair& earlier) const {
  const std::int64_t elapsed = steady_ns - earlier.steady_ns;
  // NTP slews a clock by at most 0.05%.
  return std::abs(trace_ns - earlier.trace_ns - elapsed) > 100000 + std::abs(elapsed) / 1000;
}

void TickConverter::Add(const ClockPair& pair) {
  constexpr std::size_t kKept = 64;
  Span next{pair};
  if (!spans_.empty()) {
    Span& last = spans_.back();
    if (pair.ticks <= last.from.ticks) return;
    const std::int64_t elapsed = pair.SteppedSince(last.from) ? pair.steady_ns - last.from.steady_ns
                                                              : pair.trace_ns - last.from.trace_ns;
    next.ns_per_tick = last.ns_per_tick =
        static_cast<double>(elapsed) / static_cast<double>(pair.ticks - last.from.ticks);
  }
  spans_.push_back(next);
  if (spans_.size() > kKept) spans_.pop_front();
}

std::int64_t TickConverter::ToNs(std::int64_t ticks) const {
  auto span = spans_.rbegin();
  while (span->from.ticks > ticks && span + 1 != spans_.rend()) ++span;
  return span->from.trace_ns +
         static_cast<std::int64_t>(static_cast<double>(ticks - span->from.ticks) *
                                   span->ns_per_tick);
}

}  // namespace gpuprof::impl
