// Takes each window through its phases, and the producers with it. They are called on the control
// thread, which a caller can stop waiting for whatever CUPTI does.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <vector>

#include "lib/record/host/worker.h"
#include "lib/record/sink/chunk_writer.h"
#include "lib/record/sources/producer.h"

namespace gpuprof::impl {

// Thread-safe.
class WindowController final : public PollTrigger {
 public:
  WindowController(const Clock& clock, ChunkWriter& writer);

  // Before all else. Producers are called in the order in which they were added.
  void AddProducer(std::unique_ptr<Producer> producer) {
    producers_.push_back(std::move(producer));
  }

  // Has the producers get hold of what they need, and enables nothing.
  Status Attach(const Settings& settings, Deadline deadline);
  // `window` comes with its store, its settings and the gaps that its Session knows of.
  Status Open(const WindowPtr& window, Deadline deadline);
  // Waits for the window's work until `deadline`, and up to two seconds more for the producers and
  // the disk. ChunkWriter::View then gives the trace.
  Status Close(const WindowPtr& window, Deadline deadline);
  // The first half of Close: the window ends, and the producers finish with it. Until Close, it can
  // still be given records.
  void Settle(const WindowPtr& window, Deadline deadline);
  Trace Snapshot(const WindowPtr& window, Deadline deadline, const AmendWindow& amend = nullptr);

  // On while any Session exists.
  void SetPolling(bool on) { thread_.SetTicking(on); }
  void Nudge() override { thread_.Nudge(); }
  Status PollAndWait(Deadline deadline) override;

  // Runs `task` on the control thread, or fails with what gpuprof was `doing` at the deadline. The
  // task runs in any case.
  template <class F>
  auto Run(const char* doing, Deadline deadline, F task) -> decltype(task()) {
    if (auto result = thread_.Run(deadline, std::move(task))) return std::move(*result);
    return NoAnswer(doing);
  }
  // For such a task.
  [[nodiscard]] bool AnyWindowLive() const;
  void DetachProducers();

 private:
  [[nodiscard]] Status NoAnswer(const char* doing) const;
  [[nodiscard]] Deadline SoonerIfStuck(Deadline deadline) const;
  // Asks the producers again and again, until none is pending or `patience` has run out.
  Result<Settlement> AwaitSettlement(const WindowPtr& window, const Instant& at, bool closing,
                                     Deadline patience, Deadline limit);
  void HandOverAll();

  // On the control thread.
  Status AttachAll(const Settings& settings);
  Status EnableAll(const WindowPtr& window);
  Settlement SettleAll(const WindowPtr& window, Edge edge, bool closing);
  void DisableAllIfIdle();
  void PollAll(Worker::Wake wake);
  void ReportFailure(const Status& failure);

  const Clock& clock_;
  ChunkWriter& writer_;
  std::vector<std::unique_ptr<Producer>> producers_;
  std::atomic<bool> attaching_{false};

  // The control thread's.
  bool ever_attached_ = false;
  bool enabled_ = false;
  Settings::Choice choice_in_force_;

  Worker thread_;
};

}  // namespace gpuprof::impl
