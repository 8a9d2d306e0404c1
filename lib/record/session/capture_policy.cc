#include "lib/record/session/capture_policy.h"

#include "lib/base/text.h"

namespace gpuprof::impl {
namespace {

using Trigger = CaptureRules::Trigger;

std::string Text(std::chrono::nanoseconds time) {
  return HumanTime(static_cast<double>(time.count()));
}

Status NothingCaptured(const std::string& why, const std::string& remedy) {
  return {StatusCode::kFailedPrecondition, "Nothing was captured: " + why, remedy};
}

}  // namespace

// Only the outermost of overlapping triggers counts, and only one that begins in time.
void CapturePolicy::BeginTrigger() {
  ++depth_;
  if (depth_ > 1) return;
  if (!in_time_ || over_) {
    fired_out_of_time_ = true;
    return;
  }
  const std::int64_t taken_before = triggers_ - rules_.skip;
  ++triggers_;
  if (!rules_.sampled()) {
    trigger_taken_ = taken_before >= 0 && taken_before < rules_.count.value_or(INT64_MAX);
    return;
  }
  if (taken_before < 0) return;
  const bool due = rules_.every_triggers ? taken_before % *rules_.every_triggers == 0
                                         : std::exchange(period_awaits_trigger_, false);
  if (due && ends_until_close_ == 0) ends_until_close_ = rules_.count.value_or(1);
  trigger_taken_ = ends_until_close_ > 0;
}

void CapturePolicy::EndTrigger() {
  if (depth_ > 0) --depth_;
  if (depth_ > 0) return;
  if (trigger_taken_ && ends_until_close_ > 0) --ends_until_close_;
  trigger_taken_ = false;
}

void CapturePolicy::BeginPeriod() {
  if (!in_time_ || !rules_.every_time) return;
  if (rules_.trigger == Trigger::kNone) {
    ends_until_close_ = 1;
  } else {
    period_awaits_trigger_ = true;
  }
}

// A sampled window stays open from one of its triggers to the next.
bool CapturePolicy::WantsWindow() const {
  if (!in_time_ || over_) return false;
  if (rules_.sampled()) return ends_until_close_ > 0;
  return rules_.trigger == Trigger::kNone || trigger_taken_;
}

CapturePolicy::Action CapturePolicy::On(Event event) {
  const bool by_range = rules_.trigger == Trigger::kRange;
  const bool by_api = rules_.trigger == Trigger::kProfilerApi;
  switch (event) {
    case Event::kStart:
      in_time_ = !rules_.delay;
      BeginPeriod();
      break;
    case Event::kRangeBegins:
      if (by_range) BeginTrigger();
      break;
    case Event::kRangeEnds:
      if (by_range) EndTrigger();
      break;
    case Event::kProfilerStart:
      if (by_api && depth_ == 0) BeginTrigger();  // it does not nest
      break;
    case Event::kProfilerStop:
      if (by_api) EndTrigger();
      break;
    case Event::kDelayEnds:
      in_time_ = true;
      BeginPeriod();
      break;
    case Event::kPeriodBegins:
      BeginPeriod();
      break;
    case Event::kDurationEnds:
      ends_until_close_ = 0;
      over_ |= !rules_.sampled();
      break;
    case Event::kStop:
      over_ = true;
      break;
  }
  const bool wanted = WantsWindow();
  if (std::exchange(open_, wanted) == wanted) return Action::kNone;
  return wanted ? Action::kOpen : Action::kClose;
}

bool CapturePolicy::finished() const {
  const bool all_taken =
      !rules_.sampled() && rules_.count && triggers_ - rules_.skip >= *rules_.count;
  return !open_ && (over_ || all_taken);
}

std::string CapturePolicy::DescribeSampling() const {
  const auto count = static_cast<std::uint64_t>(rules_.count.value_or(1));
  const std::string length =
      rules_.trigger == Trigger::kNone
          ? Text(*rules_.duration)
          : Counted(count, "instance") + " of range " + Quoted(rules_.trigger_range);
  const std::string period =
      rules_.every_time ? Text(*rules_.every_time) : WithCommas(*rules_.every_triggers);
  return "The run was sampled, as asked: " + length + " in every " + period + ".";
}

std::string CapturePolicy::Describe() const {
  if (rules_.sampled()) return DescribeSampling();
  if (rules_.trigger == Trigger::kNone && !rules_.delay && !rules_.duration) return "";
  std::string text = "Only a part of the run was captured, as asked:";
  if (rules_.trigger == Trigger::kProfilerApi)
    text += " between cudaProfilerStart and cudaProfilerStop,";
  if (rules_.trigger == Trigger::kRange)
    text += " while range " + Quoted(rules_.trigger_range) + " was open,";
  if (rules_.skip > 0) text += " skipping the first " + std::to_string(rules_.skip) + ",";
  if (rules_.count)
    text += " at most " + Counted(static_cast<std::uint64_t>(*rules_.count), "time") + ",";
  if (rules_.delay) text += " after " + Text(*rules_.delay) + ",";
  if (rules_.duration) text += " for " + Text(*rules_.duration) + ",";
  text.back() = '.';
  return text + " Work outside it is in no table.";
}

Status CapturePolicy::WhyNoWindow(const std::vector<std::string>& ranges_seen) const {
  if (triggers_ > 0) {
    return NothingCaptured("the trigger fired " +
                               Counted(static_cast<std::uint64_t>(triggers_), "time") +
                               ", and none was to be kept.",
                           "Lower GPUPROF_SKIP (--skip), or raise GPUPROF_COUNT (--count).");
  }
  if (rules_.delay && !in_time_) {
    return NothingCaptured("the program ended before the delay of " + Text(*rules_.delay) + ".",
                           "Lower GPUPROF_DELAY (--delay).");
  }
  if (fired_out_of_time_) {
    return NothingCaptured(
        "the trigger fired only before the delay or after the duration.",
        "Lower GPUPROF_DELAY (--delay), or raise GPUPROF_DURATION (--duration).");
  }
  if (rules_.trigger == Trigger::kProfilerApi) {
    return NothingCaptured("cudaProfilerStart was never called.",
                           "Call it, or unset GPUPROF_CAPTURE (--capture).");
  }
  const std::string hint = Suggest(rules_.trigger_range, ranges_seen);
  return NothingCaptured(
      "no range matched " + Quoted(rules_.trigger_range) + ". " +
          (ranges_seen.empty() ? "No range was seen at all."
                               : "The ranges seen were " + ListNames(ranges_seen) + "."),
      hint.empty() ? "Name one of the program's ranges in GPUPROF_CAPTURE (--capture)." : hint);
}

}  // namespace gpuprof::impl
