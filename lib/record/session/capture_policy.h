// Decides when a Session's windows open and close. It is pure: events go in, and "open" or "close"
// comes out. It has no clock, thread or lock.
#pragma once

#include <gpuprof/status.h>

#include <chrono>
#include <cstdint>
#include <optional>
#include <string>
#include <utility>
#include <vector>

namespace gpuprof::impl {

struct CaptureRules {
  enum class Trigger { kNone, kProfilerApi, kRange };

  Trigger trigger = Trigger::kNone;
  std::string trigger_range;
  std::int64_t skip = 0;
  std::optional<std::int64_t> count;
  std::optional<std::chrono::nanoseconds> delay;
  std::optional<std::chrono::nanoseconds> duration;
  // With one of these two, `duration` or `count` is the length of each window.
  std::optional<std::chrono::nanoseconds> every_time;
  std::optional<std::int64_t> every_triggers;

  [[nodiscard]] bool sampled() const { return every_time || every_triggers; }
};

class CapturePolicy {
 public:
  enum class Event {
    kStart,
    kRangeBegins,  // one that matches the trigger
    kRangeEnds,
    kProfilerStart,
    kProfilerStop,
    kDelayEnds,
    kPeriodBegins,  // of sampling by time
    kDurationEnds,
    kStop,
  };
  enum class Action { kNone, kOpen, kClose };

  explicit CapturePolicy(CaptureRules rules = {}) : rules_(std::move(rules)) {}

  Action On(Event event);
  // Whether no window is open, and none can open any more.
  [[nodiscard]] bool finished() const;

  // A sentence on which part of the run is captured; empty if all of it is.
  [[nodiscard]] std::string Describe() const;
  // For a Session in which no window has opened.
  [[nodiscard]] Status WhyNoWindow(const std::vector<std::string>& ranges_seen) const;

 private:
  void BeginTrigger();
  void EndTrigger();
  void BeginPeriod();
  [[nodiscard]] bool WantsWindow() const;
  [[nodiscard]] std::string DescribeSampling() const;

  CaptureRules rules_;
  bool in_time_ = false;  // the delay has passed
  bool over_ = false;
  int depth_ = 0;  // of triggers that are under way
  std::int64_t triggers_ = 0;
  bool fired_out_of_time_ = false;
  bool trigger_taken_ = false;
  bool open_ = false;
  // For sampling.
  bool period_awaits_trigger_ = false;
  std::int64_t ends_until_close_ = 0;  // of triggers, or else of the duration
};

}  // namespace gpuprof::impl
