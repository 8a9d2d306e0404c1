// What a Session that samples does around each window: it detaches, books the stalls and the time
// that went unseen, and gives up after a long stall.
#pragma once

#include <gpuprof/status.h>

#include <chrono>
#include <cstdint>
#include <functional>

#include "lib/record/host/worker.h"
#include "lib/record/session/config.h"
#include "lib/record/sink/chunk_writer.h"

namespace gpuprof::impl {

class Runtime;

// Its Session's lock guards it.
class Sampler {
 public:
  // Under `gpuprof run`, it is `injected`, and prints what goes wrong.
  Sampler(Runtime& runtime, const Config& config, bool injected);

  // Once, after the first attachment.
  void LookForContext(Deadline deadline) const;
  // `window` is as for WindowController::Open.
  Status Open(const WindowPtr& window, Deadline deadline);
  // Ends the window, and detaches. It is then ready for WindowController::Close.
  void Settle(const WindowPtr& window, Deadline deadline);
  // Adds to the last window, which has been written, what has happened since.
  void Finish(const WindowPtr& last, Deadline deadline) const;

  void GiveUp(const Status& why);
  // Not OK once no more windows should open.
  [[nodiscard]] const Status& status() const { return status_; }

 private:
  Status Detach();
  void JudgeStall(const char* doing, std::int64_t stall_ns);
  void Print(const Status& status) const;

  Runtime& runtime_;
  const Config& config_;
  const bool injected_;
  std::int64_t unseen_since_steady_ns_;
  bool detached_ = false;
  bool work_outlasted_window_ = false;
  bool told_of_staying_ = false;
  Status status_;
};

// Sends the events of `rules.every_time`, until `stopping` opens or `send` returns false. The first
// period is the one that the start, or the end of the delay, began.
void RunPeriods(const CaptureRules& rules, Latch& stopping,
                const std::function<bool()>& has_context,
                const std::function<bool(CapturePolicy::Event)>& send);

}  // namespace gpuprof::impl
