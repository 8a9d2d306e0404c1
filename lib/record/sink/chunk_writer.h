// Compresses each chunk once, on the writer thread, and hands it to the store of every window that
// is open or settling.
#pragma once

#include <atomic>
#include <functional>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "lib/base/mutex.h"
#include "lib/record/host/worker.h"
#include "lib/record/sink/window.h"
#include "lib/record/sink/window_writer.h"

namespace gpuprof::impl {

using WindowPtr = std::shared_ptr<Window>;

// Thread-safe. No method waits for I/O past its deadline.
class ChunkWriter final : public RecordSink {
 public:
  ChunkWriter(const Clock& clock, const ThreadNames& threads);

  Result<std::shared_ptr<TraceFile>> OpenFile(const std::string& pattern, bool overwrite,
                                              std::optional<std::uint64_t> max_size,
                                              Deadline deadline);
  // Goes on in a new file if this one is full, and no window is being written to it.
  void RotateIfDue(const std::shared_ptr<TraceFile>& file, Deadline deadline);
  // Adds a window that says why it holds nothing.
  void WriteEmptyWindow(const std::shared_ptr<TraceFile>& file, const WindowInfo& window,
                        Deadline deadline);
  void RemoveIfIdle(const std::shared_ptr<TraceFile>& file, Deadline deadline);
  // Waits for what has been asked of the writer so far.
  void CatchUp(Deadline deadline);
  // Correlation ids may begin again after CUPTI is detached, so what follows is another stream.
  void BeginNewStream(Deadline deadline);

  void Push(EncodedChunk chunk, std::int64_t launched_since_ns) override;
  void Report(const Gap& gap, Loss loss) override;
  void Mention(const std::string& sentence) override;
  void Describe(const std::function<void(ProcessInfo&)>& change) override;
  void ExpectWorkSince(std::int64_t time_ns) override;
  [[nodiscard]] std::size_t max_chunk_rows() const override { return max_chunk_rows_; }
  [[nodiscard]] std::optional<std::int64_t> FlightRecorderSpan() const override;
  [[nodiscard]] std::int64_t repeat_before_ns() const override { return repeat_before_ns_; }

  // As Report, but not to the windows that the producers are done with.
  void ReportToLive(const Gap& gap);

  // From here on, the window gets every chunk and gap. False if it has been abandoned already.
  bool Add(const WindowPtr& window);
  void Begin(const WindowPtr& window);
  void End(Window& window, std::int64_t end_ns);
  // It gets nothing more, and is never written.
  void Abandon(const WindowPtr& window);
  // Writes what has been pushed, and returns the window's status.
  Status Close(const WindowPtr& window, Deadline deadline);
  // Changes a window that has been closed, and writes it again.
  void Amend(const WindowPtr& window, const std::function<void(Window&)>& change,
             Deadline deadline);
  // After Close: all that the window's store holds, which takes time in proportion to that.
  Trace View(const Window& window);
  // Close and View in one, but it closes a copy of the window, once `settle` has been given that.
  Trace Snapshot(const WindowPtr& window, const std::function<void(Window&)>& settle,
                 Deadline deadline);

  // Calls fn(window) under the lock.
  template <class F>
  auto With(Window& window, F fn) {
    const MutexLock lock(mutex_);
    return fn(window);
  }
  [[nodiscard]] int CountWindows(const std::function<bool(const Window&)>& test) const;
  [[nodiscard]] bool Full(const TraceStore& store) const;
  // Runs `task` on the writer thread, ahead of whatever is asked of it later.
  void Post(std::function<void()> task) { thread_.Post(std::move(task)); }

 private:
  struct Delivery {
    EncodedChunk chunk;
    std::int64_t launched_since_ns = 0;
    std::vector<WindowPtr> windows;
  };

  [[nodiscard]] bool Continues(const Window& window) const ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void Remove(const WindowPtr& window) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void FitToWindows() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);
  void ReportIfCutShort(const Gap& gap);

  // On the writer thread.
  void Tick();
  void PostLast(const std::function<void()>& task);
  void Deliver(const Delivery& delivery);
  void Keep(Window& window, const Delivery& delivery, PacketId id, const Result<Segment>& segment)
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const Clock& clock_;
  std::atomic<std::size_t> max_chunk_rows_;
  std::atomic<std::int64_t> repeat_before_ns_{0};

  mutable Mutex mutex_;
  std::vector<WindowPtr> windows_ ABSL_GUARDED_BY(mutex_);
  std::weak_ptr<const Window> last_added_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t queued_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  WindowWriter packets_;

  // The writer thread's.
  std::int64_t work_expected_since_ns_ = 0;  // any, until a producer says more
  TraceFiles files_;

  Worker thread_;
};

}  // namespace gpuprof::impl
