#include "lib/record/live/rule_saver.h"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <tuple>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "lib/base/names.h"
#include "lib/base/text.h"
#include "lib/record/live/save_folder.h"

namespace gpuprof::impl {
namespace {

void OnSavingThread(std::function<void()> task) { Spawn("gpuprof-save", std::move(task)); }

// Only on gpuprof's threads, which take no SIGPIPE, and without the lock of the program's stderr.
void TellOfSaves(const std::string& sentences) {
  const std::string line = "gpuprof: " + sentences + "\n";
  std::ignore = write(STDERR_FILENO, line.data(), line.size());
}

std::string SpanText(std::int64_t ns) { return HumanTime(static_cast<double>(ns)); }

}  // namespace

Result<std::shared_ptr<RuleSaver>> RuleSaver::Make(SaveSettings settings, SnapshotSource snapshot,
                                                   Deadline deadline) {
  const auto folder = RunUntil(deadline, OnSavingThread,
                               [named = settings.folder] { return PrepareSaveFolder(named); });
  if (!folder) {
    return Status(StatusCode::kDeadlineExceeded,
                  "The folder " + Quoted(settings.folder) +
                      " could not be made by the deadline; its disk may have stalled.",
                  "Name another with GPUPROF_SAVE_DIR (--save-dir).");
  }
  if (!folder->ok()) return folder->status();
  settings.folder = **folder;
  return std::make_shared<RuleSaver>(std::move(settings), std::move(snapshot));
}

RuleSaver::RuleSaver(SaveSettings settings, SnapshotSource snapshot)
    : settings_(std::move(settings)), snapshot_(std::move(snapshot)) {}

void RuleSaver::Arm(std::int64_t since_ns) {
  const MutexLock lock(mutex_);
  armed_since_ns_ = since_ns;
}

std::int64_t RuleSaver::least_range_limit_ns() const {
  std::int64_t least_ns = INT64_MAX;
  for (const SaveRules::SlowRange& rule : settings_.rules.slow_ranges)
    least_ns = std::min(least_ns, rule.limit_ns);
  return least_ns;
}

void RuleSaver::OnLongRange(const RangeStart& range, std::int64_t end_ns) {
  const std::int64_t took_ns = end_ns - range.time_ns;
  const auto& rules = settings_.rules.slow_ranges;
  const auto broken = std::find_if(rules.begin(), rules.end(), [&](const auto& rule) {
    return took_ns > rule.limit_ns && RangeMatches(rule.glob, range.domain, range.name);
  });
  if (broken == rules.end() || !TakeTurn(end_ns)) return;
  BeginSave([&] {
    const std::string domain = range.domain.empty() ? "" : std::string(range.domain) + ":";
    return Incident{"the range " + Quoted(domain + std::string(range.name)) + " took " +
                        SpanText(took_ns) + ", which is over its limit of " +
                        SpanText(broken->limit_ns),
                    range.time_ns, end_ns};
  });
}

void RuleSaver::OnFailedCall(const CallFailure& call) {
  if (!settings_.rules.failed_call || !TakeTurn(call.end_ns)) return;
  BeginSave([&] {
    return Incident{Printable(call.name) + " failed with CUDA error " + std::to_string(call.result),
                    call.start_ns, call.end_ns};
  });
}

// An attempt that finds no room uses up its turn too, since it has cost a snapshot.
bool RuleSaver::TakeTurn(std::int64_t end_ns) {
  const Deadline now = After({});
  const MutexLock lock(mutex_);
  if (!armed_since_ns_ || end_ns < *armed_since_ns_) return false;
  if (saving_ || (last_turn_ && now - *last_turn_ < settings_.interval)) {
    ++counts_.too_soon;
    return false;
  }
  last_turn_ = now;
  saving_ = true;
  return true;
}

void RuleSaver::BeginSave(const std::function<Incident()>& describe) {
  const Status begun = Guarded([&] {
    OnSavingThread(
        [self = shared_from_this(), incident = describe()] { self->SaveAndTell(incident); });
    return Status();
  });
  if (begun.ok()) return;
  EndSave();
  Count({StatusCode::kInternal, begun.cause(), begun.remedy()});
}

Gap RuleSaver::WhySaved(const Incident& incident, const WindowInfo& window) {
  Gap why{kAllSources, CoverageState::kComplete,
          "This trace was saved because " + incident.what + "."};
  const char* keep_more = "Raise GPUPROF_KEEP_LAST and GPUPROF_MEMORY_CAP to keep all of it.";
  if (incident.end_ns < window.begin_ns) {
    why.cause += " The flight recorder had let that go by then.";
    why.remedy = keep_more;
  } else if (incident.start_ns < window.begin_ns) {
    why.cause += " Its first " + SpanText(window.begin_ns - incident.start_ns) +
                 " lie before the trace's begin.";
    if (window.retained_from_ns != 0) why.remedy = keep_more;
  } else {
    why.cause +=
        " That began " + SpanText(incident.start_ns - window.begin_ns) + " into the saved file.";
  }
  return why;
}

Result<std::string> RuleSaver::Save(const Incident& incident) const {
  bool was_open = false;
  const Trace trace = snapshot_([&](Window& copy) {
    was_open = true;
    copy.Evict(copy.info.end_ns, INT64_MAX);  // which fixes its begin
    copy.Add(WhySaved(incident, copy.info));
  });
  if (!was_open) {
    return Status(StatusCode::kFailedPrecondition, "The recording ended before it could be saved.",
                  "Raise GPUPROF_DEADLINE.");
  }
  return SaveInFolder(trace, settings_.folder, settings_.cap);
}

void RuleSaver::SaveAndTell(const Incident& incident) {
  const absl::Cleanup done = [this] { EndSave(); };
  const Result<std::string> path =
      Guarded([&] { return Save(incident); },
              [](const Status& failure) {
                return Status(StatusCode::kInternal, failure.cause(), failure.remedy());
              });
  Count(path.status());
  if (path.ok())
    return TellOfSaves("saved " + Printable(*path) + ", because " + incident.what + ".");
  TellOfSaves("nothing was saved, although " + incident.what + ". " + path.status().ToString());
}

void RuleSaver::Count(const Status& outcome) {
  const MutexLock lock(mutex_);
  if (outcome.ok()) {
    ++counts_.saved;
    return;
  }
  ++(outcome.code() == StatusCode::kResourceExhausted ? counts_.over_cap : counts_.failed);
  counts_.last_refusal = outcome;
}

void RuleSaver::EndSave() {
  const MutexLock lock(mutex_);
  saving_ = false;
  save_ended_.NotifyAll();
}

std::optional<Gap> RuleSaver::Tally() const {
  const Counts counts = [&] {
    const MutexLock lock(mutex_);
    return counts_;
  }();
  if (counts.saved + counts.skipped() == 0 && !counts.unfinished) return std::nullopt;
  std::string cause =
      "Rules have saved " + Counted(counts.saved, "trace") + " in " + Quoted(settings_.folder);
  std::string separator = ", and skipped " + Counted(counts.skipped(), "save") + ": ";
  const auto add = [&](std::uint64_t count, const std::string& why) {
    if (count == 0) return;
    cause += std::exchange(separator, "; ") + WithCommas(static_cast<std::int64_t>(count)) + why;
  };
  add(counts.too_soon,
      " came during another or within " + SpanText(settings_.interval.count()) + " of it");
  add(counts.over_cap, " did not fit under the cap");
  add(counts.failed, " failed");
  cause += ".";
  if (counts.unfinished) cause += " One more was still being written when the recording ended.";
  if (!counts.last_refusal.ok()) cause += " " + counts.last_refusal.cause();
  return Gap{kAllSources, CoverageState::kComplete, cause, counts.last_refusal.remedy()};
}

void RuleSaver::FinishOnOwnThread(Deadline deadline) {
  // A program often ends right after the call that failed. A snapshot gathers all that is pending.
  std::ignore = snapshot_(nullptr);
  {
    const MutexLock lock(mutex_);
    while (saving_ && !Passed(deadline)) save_ended_.WaitUntil(mutex_, deadline);
    counts_.unfinished = saving_;
    if (counts_.skipped() == 0 && !saving_) return;
  }
  if (const std::optional<Gap> tally = Tally()) TellOfSaves(tally->cause);
}

void RuleSaver::Finish(Deadline deadline) {
  {
    const MutexLock lock(mutex_);
    if (!armed_since_ns_) return;
  }
  constexpr std::chrono::milliseconds kTimeToTell{100};
  Quietly([&] {
    RunUntil(deadline + kTimeToTell, OnSavingThread, [self = shared_from_this(), deadline] {
      self->FinishOnOwnThread(deadline);
      return Status();
    });
  });
  const MutexLock lock(mutex_);
  armed_since_ns_.reset();
  counts_.unfinished = saving_;
}

}  // namespace gpuprof::impl
