// The process's one stream of chunks. Its writer thread gathers ranges, compresses each chunk once,
// and hands it to every open window.
#pragma once

#include <atomic>
#include <memory>
#include <mutex>
#include <optional>
#include <vector>

#include "lib/format/range_table.h"
#include "lib/record/host/worker.h"
#include "lib/record/sink/window.h"
#include "lib/record/sources/activity/activity_producer.h"

namespace gpuprof::impl {

// Thread-safe, and never destroyed. No method waits for I/O past its deadline.
class Stream {
 public:
  using WindowPtr = std::shared_ptr<Window>;
  static Stream& Get();

  // Opens the file, if `config` names one.
  Result<std::shared_ptr<Output>> MakeOutput(const Config& config, Deadline deadline);
  // Writes a trace that says why it holds nothing.
  static Trace WriteEmpty(const std::shared_ptr<Output>& output, const Status& why,
                          Deadline deadline);

  void Describe(const Tracer::Description& libraries);
  void SetDevices(std::vector<DeviceInfo> devices);
  // Correlation ids may begin again after CUPTI is detached.
  void NewAttachment();
  // Ranges are drained while any Session exists, so that a window knows those that enclose it.
  void SetActive(bool active);
  // Gives the conversion of ticks an earlier start, for ranges logged before the Stream was made.
  void AddClockPair(const ClockPair& pair);
  [[nodiscard]] ClockPair Now() const { return ClockPair::Now(clock_); }

  // From here on, the window gets every chunk and gap.
  void Open(const WindowPtr& window);
  // Sets its first mark, unless its Session has.
  void Begin(const WindowPtr& window);
  // The window gets nothing more.
  void Abandon(const WindowPtr& window);
  void Push(EncodedChunk chunk);
  void AddGap(const Gap& gap);
  // Calls fn(window) under the lock.
  template <class F>
  void Update(Window& window, F fn) {
    const std::lock_guard lock(mutex_);
    fn(window);
    window.changed = true;
  }
  // Whether a window is written out as it goes, and so wants CUPTI flushed now and then.
  [[nodiscard]] bool Streaming() const;
  // Runs `task` on the writer thread, ahead of whatever is asked of it later.
  void Post(std::function<void()> task) { writer_.Post(std::move(task)); }

  // Writes what has been pushed, and returns all that the window's output holds.
  Trace Close(const WindowPtr& window, Deadline deadline);
  // The same, but only the copy of the window that it returns is closed, as `finish` sees fit.
  Trace Snapshot(const WindowPtr& window, const std::function<void(Window&)>& finish,
                 Deadline deadline);
  [[nodiscard]] bool Full(const Output& output) const;

 private:
  struct Delivery {
    EncodedChunk chunk;
    std::vector<WindowPtr> windows;
  };

  Stream();
  PacketId NextId() { return {stream_id_, ++sequence_}; }
  std::optional<Delivery> Address(EncodedChunk chunk, bool may_drop);
  Trace ViewAsClosed(const Window& window, const std::function<void(Window&)>& finish,
                     bool stalled);

  // On the writer thread.
  void Tick();
  void Deliver(const Delivery& delivery);
  void Gather(bool open_ranges_too);
  void WriteMetadata(Window& window);
  void Append(Window& window, const Frame& frame);
  Frame ProcessFrame();

  std::mutex push_mutex_;
  mutable std::mutex mutex_;
  std::vector<WindowPtr> windows_;
  std::uint64_t queued_bytes_ = 0;
  ProcessInfo process_;
  Frame process_frame_;  // null while out of date
  std::atomic<std::uint64_t> stream_id_;
  std::atomic<std::uint64_t> sequence_{0};
  std::atomic<clockid_t> clock_{CLOCK_REALTIME};

  // The writer thread's.
  FrameWriter frames_;
  ChunkBuilder host_chunks_;
  RangeTable ranges_{host_chunks_};
  TickConverter ticks_;
  std::uint64_t generation_ = 0;

  Worker writer_;
};

}  // namespace gpuprof::impl
