// Opens and closes windows: turns CUPTI on for the first and off after the last, and waits for each
// one's work. CUPTI is only ever called on the control thread, which callers can stop waiting for.
#pragma once

#include <atomic>
#include <memory>
#include <optional>
#include <vector>

#include "lib/record/host/worker.h"
#include "lib/record/session/config.h"
#include "lib/record/sink/chunk_writer.h"
#include "lib/record/sources/activity/activity_producer.h"

namespace gpuprof::impl {

// Thread-safe, and never destroyed.
class Collector final : private TracerListener {
 public:
  static Collector& Get();

  // Claims CUPTI, and enables nothing.
  Status Attach(const Config& config, Deadline deadline);
  // `window` comes with its output, and with the gaps that its Session knows of.
  Status Open(const Stream::WindowPtr& window, const Config& config, Deadline deadline);
  // Waits for the window's work until `deadline`, and up to two seconds more for CUPTI and the
  // disk.
  Trace Close(const Stream::WindowPtr& window, Deadline deadline);
  Trace Snapshot(const Stream::WindowPtr& window, Deadline deadline);
  // No Session may exist.
  Status Detach();

 private:
  struct Mark {
    std::int64_t time_ns = 0;
    std::uint64_t buffers = 0;
    bool delivered = false;  // all work before it, with the Unified Memory events that it caused
  };

  Collector();
  template <class F>
  auto Control(const char* what, Deadline deadline, F task) -> decltype(task());
  [[nodiscard]] Status CheckNotStuck(const Config& config) const;
  Result<Mark> AwaitDelivery(Result<Mark> mark, Deadline deadline);

  // On the control thread.
  Status DoAttach(const std::string& cupti_path);
  Status DoOpen(const Stream::WindowPtr& window, const Config& config);
  Result<Mark> DoMarkEnd(const Stream::WindowPtr& window);
  Result<Mark> DoFlush(Mark mark);
  void DoRelease(const Stream::WindowPtr& window, bool delivered);
  Status CheckSafeToDetach();
  void LearnDevices();
  void StartUnifiedMemory();
  void Tick();

  void OnChunk(EncodedChunk chunk) override { stream_.Push(std::move(chunk)); }
  void OnGap(const Gap& gap) override { stream_.AddGap(gap); }
  void OnThreadName(const ThreadInfo& thread) override;
  void OnCudaStarting() override;
  void OnProfilerApi(bool start) override;

  Stream& stream_ = Stream::Get();
  std::atomic<Tracer*> tracer_{nullptr};
  std::atomic<bool> um_awaits_cuda_{false};

  // The control thread's.
  std::vector<Stream::WindowPtr> open_;
  std::vector<Stream::WindowPtr> live_;  // open, or waiting for their work
  TraceSettings settings_;
  bool nvtx_ = false;
  std::vector<DeviceFacts> devices_;

  Worker control_;
};

}  // namespace gpuprof::impl
