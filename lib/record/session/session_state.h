// What a Session is: one store, and the windows that its capture policy opens into it.
#pragma once

#include <gpuprof/trace.h>

#include <atomic>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "lib/base/mutex.h"
#include "lib/record/host/intern_set.h"
#include "lib/record/live/outlets.h"
#include "lib/record/session/config.h"
#include "lib/record/session/sampler.h"
#include "lib/record/sink/chunk_writer.h"

namespace gpuprof::impl {

class Runtime;

// A few of the names of the ranges that have begun, for a hint if none was the trigger.
// Thread-safe.
class RangeNames {
 public:
  void Note(std::string_view name);
  [[nodiscard]] std::vector<std::string> Sorted() const;

 private:
  InternSet<std::string, std::hash<std::string>, 64> names_;
};

// Thread-safe.
class SessionState : public std::enable_shared_from_this<SessionState> {
 public:
  // For the Session that CUDA's injection starts.
  struct Injected {
    // From when ranges were logged, before CUDA was in use. Its window begins there.
    std::optional<Instant> since;
  };

  // Never null. If it could not start, status() says why.
  static std::shared_ptr<SessionState> Start(Runtime& runtime, const Options& options,
                                             const std::optional<Injected>& injected = {});
  // The same, but without the options that capture only a part, so that it has one window.
  static std::shared_ptr<SessionState> StartForOneCall(Runtime& runtime, const Options& options);
  SessionState(Runtime& runtime, const std::optional<Injected>& injected)
      : runtime_(runtime), injected_(injected) {}

  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] const Config& config() const { return config_; }
  // Whether a window of it is open, or may yet be.
  [[nodiscard]] bool needs_cupti() const { return needs_cupti_; }

  // Ends its window, which Stop then writes. Null if none is open.
  WindowPtr EndWindow();
  Trace Stop();
  // At exit, where there is no point in detaching.
  void StopBy(Deadline deadline);
  Trace Snapshot(const AmendWindow& amend = nullptr);

  // Returns whether the range is a trigger, whose end On must then be told of.
  bool OnRangeBegin(std::string_view domain, std::string_view name);
  void NoteRange(std::string_view name) { ranges_seen_.Note(name); }
  void On(CapturePolicy::Event event);

 private:
  void BeginOrFail(const Options& options);
  Status Begin(const Options& options) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Status OpenOutlets(Deadline deadline);
  void RunTimers();
  void Apply(CapturePolicy::Event event, std::optional<Deadline> deadline = {})
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void OpenWindow(Deadline deadline) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Status Open(const WindowPtr& window, Deadline deadline) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void EndSamplingIfGivenUp(Deadline deadline) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void CloseWindow(Deadline deadline) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  Trace Finish(Deadline deadline) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  // Also adds it to the file, if there is one.
  Trace RecordNothing(const Status& why, Deadline deadline) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  [[nodiscard]] Status WhyNoWindow() const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Detach();

  Runtime& runtime_;
  const std::optional<Injected> injected_;
  // These four are set before anyone else has the Session.
  bool one_call_ = false;
  Config config_;
  Status status_;
  Outlets outlets_;
  std::atomic<bool> needs_cupti_{true};
  Latch stopping_;
  RangeNames ranges_seen_;

  Mutex mutex_;
  CapturePolicy policy_ ABSL_GUARDED_BY(mutex_);
  std::shared_ptr<TraceStore> store_ ABSL_GUARDED_BY(mutex_);
  WindowPtr window_ ABSL_GUARDED_BY(mutex_);
  WindowPtr last_closed_ ABSL_GUARDED_BY(mutex_);
  std::optional<Sampler> sampler_ ABSL_GUARDED_BY(mutex_);
  std::optional<Trace> result_ ABSL_GUARDED_BY(mutex_);
  Status failure_ ABSL_GUARDED_BY(mutex_);  // the first, of any window
  Status failure_to_open_ ABSL_GUARDED_BY(mutex_);

  // Whoever sets the flag detaches, and then opens the latch, which publishes the refusal.
  std::atomic<bool> detach_begun_{false};
  Latch detach_ended_;
  Status detach_refusal_;
};

}  // namespace gpuprof::impl
