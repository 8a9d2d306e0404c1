#include "lib/record/host/clock.h"

#include <cstdint>
#include <cstdlib>

#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

constexpr std::int64_t kSecondNs = 1'000'000'000;
constexpr std::int64_t kEpochNs = 1'700'000'000 * kSecondNs;

// On a CPU that ticks twice a nanosecond, and whose trace clock is off by `error_ns`.
Instant AtSecond(std::int64_t second, std::int64_t error_ns = 0) {
  const std::int64_t ns = second * kSecondNs;
  return {2 * ns, ns, kEpochNs + ns + error_ns};
}

TEST_CASE("Instant: a slewed clock is not a stepped one") {
  const std::int64_t sign = GENERATE(1, -1);
  CAPTURE(sign);
  CHECK_FALSE(AtSecond(101, sign * 50'000'000).SteppedSince(AtSecond(1)));  // NTP's most, 0.05%
  CHECK(AtSecond(2, sign * 50'000'000).SteppedSince(AtSecond(1)));
}

TEST_CASE("TickConverter: ticks lie between the Instants around them") {
  TickConverter converter;
  converter.Add(AtSecond(10));
  converter.Add(AtSecond(12));
  const auto ns_at = [&](std::int64_t second) {
    return converter.ToNs(AtSecond(second).ticks) - kEpochNs;
  };
  CHECK(ns_at(11) == 11 * kSecondNs);

  SECTION("and follow a slew, which leaves earlier ticks alone") {
    converter.Add(AtSecond(14, 1000));
    CHECK(std::abs(ns_at(13) - (13 * kSecondNs + 500)) <= 1);
    CHECK(ns_at(11) == 11 * kSecondNs);
  }
  SECTION("but a step is not spread over the time before it") {
    const std::int64_t step_ns = GENERATE(3600 * kSecondNs, -3600 * kSecondNs);
    CAPTURE(step_ns);
    converter.Add(AtSecond(14, step_ns));
    converter.Add(AtSecond(16, step_ns));
    CHECK(ns_at(13) == 13 * kSecondNs);
    CHECK(ns_at(15) == 15 * kSecondNs + step_ns);
  }
  SECTION("an Instant that is no later is ignored") {
    converter.Add(AtSecond(12, 999));
    CHECK(converter.latest().trace_ns == AtSecond(12).trace_ns);
    CHECK(ns_at(12) == 12 * kSecondNs);
  }
  SECTION("Rebase moves all of them to another clock") {
    converter.Rebase(AtSecond(13, -kEpochNs));
    CHECK(converter.ToNs(AtSecond(11).ticks) == 11 * kSecondNs);
  }
}

TEST_CASE("TickConverter: a short span's jitter is not carried back to an old tick") {
  TickConverter converter;
  converter.Add(AtSecond(1));
  // Instants a microsecond apart, each off by up to a tenth of that, push the first one out.
  for (std::int64_t i = 0; i < 1000; ++i) {
    const Instant from = AtSecond(100);
    converter.Add(
        {from.ticks + 2000 * i, from.steady_ns + 1000 * i, from.trace_ns + 1000 * i + i % 2 * 100});
  }
  CHECK(std::abs(converter.ToNs(AtSecond(50).ticks) - AtSecond(50).trace_ns) <= 101);
}

TEST_CASE("Clock: a tick is converted to the trace's clock, whichever that is") {
  const clockid_t trace_clock = GENERATE(as<clockid_t>(), CLOCK_REALTIME, CLOCK_MONOTONIC_RAW);
  CAPTURE(trace_clock);
  constexpr std::int64_t kSlackNs = 5'000'000;
  Clock clock;
  clock.Start();
  const std::int64_t before_ns = ClockNs(trace_clock);
  const std::int64_t ticks = clock.Ticks();
  const std::int64_t after_ns = ClockNs(trace_clock);
  clock.SetTraceClock(trace_clock);
  const std::int64_t converted_ns = clock.Calibrate().ToNs(ticks);
  CHECK(converted_ns > before_ns - kSlackNs);
  CHECK(converted_ns < after_ns + kSlackNs);
}

}  // namespace
}  // namespace gpuprof::impl
