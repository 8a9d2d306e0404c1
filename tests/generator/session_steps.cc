#include "tests/generator/session_steps.h"

#include <gpuprof/experimental.h>

#include <algorithm>
#include <chrono>
#include <stdexcept>
#include <tuple>

#include "absl/strings/str_cat.h"

namespace gpuprof::generator {
namespace {

Options OptionsOf(const step::StartSession& start, const std::string& folder) {
  using std::chrono::microseconds;
  static int files = 0;
  Options options;
  if (start.trigger == Trigger::kRange) options.SetCapture(absl::StrCat("range:", kTriggerRange));
  if (start.trigger == Trigger::kProfilerApi) options.SetCapture("cuda-profiler-api");
  if (start.skip > 0) options.SetSkip(start.skip);
  if (start.count > 0) options.SetCount(start.count);
  if (start.keep_last_us > 0) options.SetKeepLast(microseconds(start.keep_last_us));
  if (start.cap_bytes > 0) options.SetMemoryCap(static_cast<std::uint64_t>(start.cap_bytes));
  if (start.deadline_us > 0) options.SetDeadline(microseconds(start.deadline_us));
  if (start.without_calls) options.SetApiTracing(ApiTracing::kOff);
  if (start.filtered) options.SetKernelFilter(NameOf(kPlainKernel));
  if (start.to_file) options.SetOutput(absl::StrCat(folder, "/stream-", ++files, ".gpuprof"));
  return options;
}

// A flight recorder may keep more than was asked for, and under a small cap less. Once it has
// let records go, it also keeps work from before its Start that ran in the time that it keeps.
void Age(const step::StartSession& start, Period& window) {
  if (start.keep_last_us == 0) return;
  const std::int64_t kept_ns = start.cap_bytes > 0 ? 0 : start.keep_last_us * std::int64_t{1000};
  constexpr std::int64_t kLongestQueueNs = 1'000'000'000;
  const std::int64_t kept_from_ns = window.end.after_ns - kept_ns;
  if (kept_from_ns > window.begin.before_ns) window.begin.before_ns -= kLongestQueueNs;
  window.begin.after_ns = std::max(window.begin.after_ns, kept_from_ns);
}

Moment Now() {
  return Timed([] {});
}

}  // namespace

void SessionSteps::Do(const step::StartSession& start) {
  if (open_[start.session]) return;
  const std::int64_t before_ns = NowNs();
  Session session(OptionsOf(start, folder_));
  const Moment started{before_ns, NowNs()};
  if (!session.status().ok()) {
    const bool too_hasty =
        start.deadline_us > 0 && session.status().code() == StatusCode::kDeadlineExceeded;
    if (too_hasty) return;
    throw std::runtime_error("A Session did not start: " + session.status().ToString());
  }
  std::vector<Period> windows;
  if (start.trigger == Trigger::kNone) windows.push_back({started, {}});
  open_[start.session] = Open{start, std::move(session), started, std::move(windows)};
  books_.Edit([&](Ledger& ledger) { ledger.calls_were_off |= start.without_calls; });
}

void SessionSteps::Keep(const Open& open, const char* how, Trace trace, Moment end) {
  if (open.windows.empty()) return;
  std::vector<Period> windows = open.windows;
  if (windows.back().end.before_ns == kNever) windows.back().end = end;
  Age(open.start, windows.back());
  books_.Edit([&](Ledger& ledger) {
    ledger.recordings.push_back({absl::StrCat("trace ", ledger.recordings.size(), " (", how,
                                              " of Session ", open.start.session, ")"),
                                 std::move(trace), std::move(windows)});
  });
}

void SessionSteps::Do(const step::StopSession& stop) {
  std::optional<Open>& open = open_[stop.session];
  if (!open) return;
  Trace trace;
  const Moment end = Timed([&] { trace = open->session.Stop(); });
  Keep(*open, "Stop", trace, end);
  books_.Edit([&](Ledger& ledger) { ledger.sessions.push_back({open->started, end}); });
  open.reset();
}

void SessionSteps::Do(const step::Snapshot& snapshot) {
  const std::optional<Open>& open = open_[snapshot.session];
  if (!open) return;
  Trace trace;
  const Moment end = Timed([&] { trace = open->session.Snapshot(); });
  Keep(*open, "Snapshot", trace, end);
}

void SessionSteps::OpenWindows(Trigger trigger) {
  for (std::optional<Open>& open : open_) {
    if (!open || open->start.trigger != trigger) continue;
    const int taken = open->triggers++ - open->start.skip;
    const bool has_enough = open->start.count > 0 && taken >= open->start.count;
    if (taken >= 0 && !has_enough) open->windows.push_back({Now(), {}});
  }
}

void SessionSteps::CloseWindows(Trigger trigger) {
  for (std::optional<Open>& open : open_) {
    if (!open || open->start.trigger != trigger || open->windows.empty()) continue;
    Moment& end = open->windows.back().end;
    if (end.before_ns == kNever) end = Now();
  }
}

// No step races with a trigger, so its windows may be entered around it.
void SessionSteps::Do(const step::ToggleTrigger& toggle) {
  const bool by_range = toggle.trigger == Trigger::kRange;
  const bool begins = by_range ? !trigger_range_ : !profiling_;
  if (begins) OpenWindows(toggle.trigger);
  if (!by_range) {
    backend_.ProfilerApi(begins);
    profiling_ = begins;
  } else if (trigger_range_) {
    ranges_.End(std::move(*trigger_range_));
    trigger_range_.reset();
  } else {
    trigger_range_ = ranges_.Begin({RangeKind::kOwn, kTriggerRange, -1});
  }
  if (!begins) CloseWindows(toggle.trigger);
}

// It may refuse. Either way, later Sessions are to be right.
void SessionSteps::Do(const step::Detach&) { std::ignore = experimental::Detach(); }

void SessionSteps::EndAll() {
  for (int session = 0; session < kSessionCount; ++session) Do(step::StopSession{session});
  if (trigger_range_) Do(step::ToggleTrigger{Trigger::kRange});
  if (profiling_) Do(step::ToggleTrigger{Trigger::kProfilerApi});
}

}  // namespace gpuprof::generator
