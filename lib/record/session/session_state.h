// What a Session is: one output, and the windows that its triggers and timers open into it.
#pragma once

#include <gpuprof/trace.h>

#include <memory>
#include <mutex>
#include <optional>
#include <set>
#include <string>
#include <string_view>

#include "lib/record/session/config.h"
#include "lib/record/sink/chunk_writer.h"

namespace gpuprof::impl {

// Thread-safe.
class Recording : public std::enable_shared_from_this<Recording> {
 public:
  // Never null. If it could not start, status() says why. `since` moves the first mark back to a
  // time from which ranges were logged and CUDA was not yet in use.
  static std::shared_ptr<Recording> Start(const Options& options,
                                          const std::optional<ClockPair>& since = std::nullopt);

  [[nodiscard]] const Status& status() const { return status_; }
  [[nodiscard]] const Config& config() const { return config_; }
  Trace Stop(std::optional<Deadline> deadline = std::nullopt);
  Trace Snapshot();

  // Returns whether the range is a trigger, whose end EndTrigger must then be told of.
  bool OnRangeBegin(std::string_view domain, std::string_view name);
  void OnProfilerApi(bool start);
  void EndTrigger();

 private:
  Status Begin(const Options& options, const std::optional<ClockPair>& since);
  void RunTimers();
  void BeginTrigger();
  // Opens or closes the window to match the triggers and timers.
  void Update(std::optional<Deadline> deadline = std::nullopt);
  [[nodiscard]] Gap CaptureRemark() const;
  [[nodiscard]] Status WhyNoWindow() const;

  Config config_;
  Status status_;
  Latch stopping_;

  std::mutex mutex_;
  std::shared_ptr<Output> output_;
  Stream::WindowPtr window_;
  std::int64_t first_mark_ns_ = 0;
  std::optional<Trace> closed_;  // as of the latest window's end
  std::optional<Trace> result_;
  Status failure_;  // the first, of any window
  bool in_time_ = true;
  int depth_ = 0;  // of triggers that are under way
  bool capturing_ = false;
  std::int64_t triggers_ = 0;
  std::set<std::string, std::less<>> names_seen_;
};

}  // namespace gpuprof::impl
