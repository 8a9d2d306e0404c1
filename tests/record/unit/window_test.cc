#include "lib/record/sink/window.h"

#include <cstdint>
#include <string>

#include "tests/record/unit/stores.h"
#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

constexpr Sources kKernelsBit = Bit(Source::kKernels);
constexpr Sources kCopiesBit = Bit(Source::kCopies);
constexpr std::int64_t kOneSecond = 1'000'000'000;

Sources PartialIn(const Window& window) {
  Sources partial = 0;
  for (const Gap& gap : window.Describe().gaps) {
    if (gap.state == CoverageState::kPartial) partial |= gap.sources;
  }
  return partial;
}

std::string CausesIn(const Window& window) {
  std::string causes;
  for (const Gap& gap : window.Describe().gaps) causes += gap.cause + "\n";
  return causes;
}

std::uint64_t LostIn(const Window& window) {
  std::uint64_t lost = 0;
  for (const Gap& gap : window.Describe().gaps) lost += gap.records;
  return lost;
}

TEST_CASE("Window: its phase only moves forward") {
  Window window(MakeStore(1), {});
  window.AdvanceTo(Window::Phase::kSettling);
  CHECK(window.live());
  window.AdvanceTo(Window::Phase::kSettled);
  window.AdvanceTo(Window::Phase::kOpen);
  CHECK_FALSE(window.live());
  CHECK_FALSE(window.Describe().closed);
}

TEST_CASE("Window: a claim that was not confirmed is partial") {
  Window window(MakeStore(1), {});
  window.Accept(Claim{kKernelsBit | kCopiesBit});
  CHECK(PartialIn(window) == 0);
  window.Accept(Settlement{kCopiesBit});
  window.AdvanceTo(Window::Phase::kClosed);

  SECTION("for that reason") {
    CHECK(PartialIn(window) == kKernelsBit);
    CHECK_THAT(CausesIn(window), HasSubstring("did not confirm"));
  }
  SECTION("or for the failure that explains it") {
    window.Accept(Settlement{0, {}, {StatusCode::kInternal, "It broke."}});
    CHECK(PartialIn(window) == kKernelsBit);
    CHECK(CausesIn(window) == "It broke.\n");
    CHECK(window.status.cause() == "It broke.");
  }
  SECTION("which a remark, a detail or a counted loss does not") {
    window.Add({kKernelsBit, CoverageState::kComplete, "A remark."});
    window.Add({kKernelsBit, CoverageState::kPartial, "A detail.", "", 0, Gap::Effect::kDetail});
    window.Add({kKernelsBit, CoverageState::kPartial, "Two were lost.", "", 2});
    CHECK_THAT(CausesIn(window), HasSubstring("did not confirm"));
  }
  SECTION("until it is, and confirming claims nothing") {
    window.Accept(Settlement{kAllSources});
    CHECK(PartialIn(window) == 0);
    CHECK(window.Describe().sources == (kKernelsBit | kCopiesBit));
  }
}

TEST_CASE("Window: a lost chunk is booked under its sources") {
  Window window(MakeStore(1), {});
  const Status full(StatusCode::kResourceExhausted, "No room.");
  SourceCounts records{};
  SECTION("kernels") {
    records[IndexOf(Source::kKernels)] = 3;
    window.Lose(records, full, 1);
    window.Lose(records, full, 2);
    CHECK(PartialIn(window) == kKernelsBit);
    CHECK(LostIn(window) == 6);
  }
  SECTION("calls, on which attribution rests") {
    records[IndexOf(Source::kApiCalls)] = 1;
    window.Lose(records, full, 1);
    CHECK(PartialIn(window) == (Bit(Source::kApiCalls) | Bit(Source::kAttribution)));
  }
  SECTION("rows that only describe others") {
    window.Lose(records, full, 1);
    CHECK(PartialIn(window) == Bit(Source::kAttribution));
  }
}

TEST_CASE("Window: a flight recorder forgets a dated gap with the records around it") {
  Window window(MakeStore(100, 5 * kOneSecond), {});
  window.info.begin_ns = kOneSecond;
  const Gap dropped{kKernelsBit, CoverageState::kPartial, "Dropped.", "", 1};
  for (const std::int64_t time_ns : {2 * kOneSecond, 2 * kOneSecond + 1, 4 * kOneSecond})
    window.AddUntil(dropped, time_ns);
  window.Add({kCopiesBit, CoverageState::kPartial, "For good."});

  window.Evict(3 * kOneSecond, INT64_MAX);
  CHECK(window.info.begin_ns == kOneSecond);
  CHECK_THAT(CausesIn(window), !HasSubstring("older records"));
  window.Evict(7 * kOneSecond + 1, INT64_MAX);
  CHECK(LostIn(window) == 3);
  window.Evict(8 * kOneSecond, INT64_MAX);
  CHECK(LostIn(window) == 1);
  window.Evict(10 * kOneSecond, INT64_MAX);
  CHECK(PartialIn(window) == kCopiesBit);
  CHECK(window.info.begin_ns == 5 * kOneSecond);
  CHECK(window.info.retained_from_ns == kOneSecond);
  CHECK_THAT(CausesIn(window), HasSubstring("older records"));
}

TEST_CASE("Window: a flight recorder without room for its latest work is partial") {
  Window window(MakeStore(0, kOneSecond), {});
  window.Accept(Claim{kKernelsBit});
  window.Accept(Settlement{kKernelsBit});
  AddChunk(*window.store, 1, 2 * kOneSecond, kOneSecond);
  window.Evict(2 * kOneSecond, INT64_MAX);
  window.AdvanceTo(Window::Phase::kClosed);
  CHECK(PartialIn(window) == kKernelsBit);
}

TEST_CASE("Window: after a step of the clock it keeps every record, in doubt") {
  Window window(MakeStore(1), {});
  window.overlapped = GENERATE(false, true);
  CAPTURE(window.overlapped);
  window.CheckClock({0, kOneSecond, kOneSecond});
  CHECK(PartialIn(window) == 0);
  window.CheckClock({0, 2 * kOneSecond, 60 * kOneSecond});
  CHECK(window.info.keep_all);
  CHECK(PartialIn(window) == kAllSources);
  const bool mixed_up = CausesIn(window).find("cannot be told") != std::string::npos;
  CHECK(mixed_up == window.overlapped);
}

}  // namespace
}  // namespace gpuprof::impl
