#include "lib/record/session/capture_policy.h"

#include <chrono>
#include <initializer_list>
#include <string>

#include "tests/record/unit/unit.h"

namespace gpuprof::impl {
namespace {

using PolicyEvent = CapturePolicy::Event;
constexpr PolicyEvent kStart = PolicyEvent::kStart;
constexpr PolicyEvent kBegin = PolicyEvent::kRangeBegins;
constexpr PolicyEvent kEnd = PolicyEvent::kRangeEnds;
constexpr PolicyEvent kApiStart = PolicyEvent::kProfilerStart;
constexpr PolicyEvent kApiStop = PolicyEvent::kProfilerStop;
constexpr PolicyEvent kDelayEnds = PolicyEvent::kDelayEnds;
constexpr PolicyEvent kDurationEnds = PolicyEvent::kDurationEnds;
constexpr PolicyEvent kStop = PolicyEvent::kStop;

// A character for each event: '(' if it opens a window, ')' if it closes one, and '.' otherwise.
std::string Feed(CapturePolicy& policy, std::initializer_list<PolicyEvent> events) {
  std::string actions;
  for (const PolicyEvent event : events) {
    const CapturePolicy::Action action = policy.On(event);
    if (action == CapturePolicy::Action::kNone) actions += '.';
    if (action == CapturePolicy::Action::kOpen) actions += '(';
    if (action == CapturePolicy::Action::kClose) actions += ')';
  }
  return actions;
}

CaptureRules ByRange() {
  CaptureRules rules;
  rules.trigger = CaptureRules::Trigger::kRange;
  rules.trigger_range = "step";
  return rules;
}

CaptureRules ByProfilerApi() {
  CaptureRules rules;
  rules.trigger = CaptureRules::Trigger::kProfilerApi;
  return rules;
}

TEST_CASE("CapturePolicy: without rules, one window lasts from Start to Stop") {
  CapturePolicy policy;
  CHECK(Feed(policy, {kStart, kBegin, kEnd, kApiStart, kApiStop}) == "(....");
  CHECK_FALSE(policy.finished());
  CHECK(Feed(policy, {kStop, kStop}) == ").");
  CHECK(policy.finished());
  CHECK(policy.Describe().empty());
}

TEST_CASE("CapturePolicy: a delay and a duration bound the window") {
  CaptureRules rules;
  rules.delay = std::chrono::seconds(1);
  rules.duration = std::chrono::seconds(2);
  CapturePolicy policy(rules);
  SECTION("in their turn") { CHECK(Feed(policy, {kStart, kDelayEnds, kDurationEnds}) == ".()"); }
  SECTION("unless Stop comes first") { CHECK(Feed(policy, {kStart, kStop, kDelayEnds}) == "..."); }
  CHECK(policy.finished());
}

TEST_CASE("CapturePolicy: a range opens a window") {
  CaptureRules rules = ByRange();
  SECTION("each time") {
    CapturePolicy policy(rules);
    CHECK(Feed(policy, {kStart, kBegin, kEnd, kApiStart, kBegin, kStop, kEnd}) == ".().().");
  }
  SECTION("once for those that overlap, which count as one") {
    rules.skip = 1;
    CapturePolicy policy(rules);
    CHECK(Feed(policy, {kStart, kBegin, kBegin, kEnd, kEnd}) == ".....");
    CHECK(Feed(policy, {kBegin, kBegin, kEnd, kEnd}) == "(..)");
  }
  SECTION("after an end that had no begin") {
    CapturePolicy policy(rules);
    CHECK(Feed(policy, {kStart, kEnd, kBegin, kBegin, kEnd, kEnd}) == "..(..)");
  }
  SECTION("as often as the count says, after those skipped") {
    rules.skip = 1;
    rules.count = 2;
    CapturePolicy policy(rules);
    CHECK(Feed(policy, {kStart, kBegin, kEnd, kBegin, kEnd, kBegin}) == "...()(");
    CHECK_FALSE(policy.finished());
    CHECK(Feed(policy, {kEnd}) == ")");
    CHECK(policy.finished());
    CHECK(Feed(policy, {kBegin, kEnd}) == "..");
  }
  SECTION("only if it begins after the delay, and until the duration ends") {
    rules.delay = rules.duration = std::chrono::seconds(1);
    rules.count = 1;
    CapturePolicy policy(rules);
    CHECK(Feed(policy, {kStart, kBegin, kDelayEnds, kEnd}) == "....");
    CHECK(Feed(policy, {kBegin, kDurationEnds, kEnd, kBegin}) == "()..");
  }
}

TEST_CASE("CapturePolicy: cudaProfilerStart does not nest") {
  CapturePolicy policy(ByProfilerApi());
  CHECK(Feed(policy, {kStart, kApiStop, kBegin, kApiStart, kApiStart, kEnd, kApiStop}) ==
        "...(..)");
}

TEST_CASE("CapturePolicy: it says why no window opened") {
  CaptureRules rules = ByRange();
  const auto why = [&](std::initializer_list<PolicyEvent> events) {
    CapturePolicy policy(rules);
    Feed(policy, events);
    return policy.WhyNoWindow({"load", "steps"}).ToString();
  };
  SECTION("no such range") {
    CHECK_THAT(why({kStart}), HasSubstring("no range matched") && HasSubstring("steps"));
  }
  SECTION("all were skipped") {
    rules.skip = 5;
    CHECK_THAT(why({kStart, kBegin, kEnd}), HasSubstring("1 time") && HasSubstring("--skip"));
  }
  SECTION("the delay never ended") {
    rules.delay = std::chrono::seconds(1);
    CHECK_THAT(why({kStart, kBegin, kEnd}), HasSubstring("--delay"));
  }
  SECTION("the trigger fired only out of time") {
    rules.delay = std::chrono::seconds(1);
    CHECK_THAT(why({kStart, kBegin, kEnd, kDelayEnds}), HasSubstring("only before the delay"));
    CHECK_THAT(why({kStart, kDelayEnds, kDurationEnds, kBegin}), HasSubstring("--duration"));
  }
  SECTION("no call") {
    rules = ByProfilerApi();
    CHECK_THAT(why({kStart}), HasSubstring("cudaProfilerStart was never called"));
  }
}

TEST_CASE("sampling by time opens a window in each period") {
  constexpr PolicyEvent kPeriod = PolicyEvent::kPeriodBegins;
  CaptureRules rules;
  rules.every_time = std::chrono::seconds(30);
  rules.duration = std::chrono::milliseconds(100);
  SECTION("from the start") {
    CapturePolicy policy(rules);
    CHECK(Feed(policy, {kStart, kDurationEnds, kPeriod, kDurationEnds}) == "()()");
    CHECK_FALSE(policy.finished());
    CHECK(Feed(policy, {kPeriod, kStop, kPeriod}) == "().");
    CHECK(policy.finished());
  }
  SECTION("after the delay") {
    rules.delay = std::chrono::seconds(1);
    CapturePolicy policy(rules);
    CHECK(Feed(policy, {kStart, kDelayEnds, kDurationEnds, kPeriod}) == ".()(");
  }
  SECTION("for the next triggers that begin") {
    rules.trigger = CaptureRules::Trigger::kRange;
    rules.duration.reset();
    rules.count = 2;
    CapturePolicy policy(rules);
    CHECK(Feed(policy, {kStart, kBegin, kEnd, kBegin, kEnd, kBegin}) == ".(..).");
    CHECK(Feed(policy, {kPeriod, kEnd, kBegin, kBegin, kEnd, kEnd, kBegin, kEnd}) == "..(....)");
  }
}

}  // namespace
}  // namespace gpuprof::impl
