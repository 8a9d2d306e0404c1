// Numbers the packets of the process's stream, and writes those that describe the process and its
// windows.
#pragma once

#include <atomic>
#include <cstdint>
#include <functional>
#include <map>

#include "lib/base/mutex.h"
#include "lib/record/sink/process_frame.h"
#include "lib/record/sink/ring_file.h"
#include "lib/record/sink/window.h"

namespace gpuprof::impl {

// For the writer thread only, but for the methods that are marked.
class WindowWriter {
 public:
  // `windows_lock` guards every window and store that this is given, and is never held by a caller.
  WindowWriter(const ThreadNames& threads, Mutex& windows_lock)
      : process_(threads), windows_lock_(windows_lock) {}

  // Any thread.
  PacketId NextId() { return {stream_id_, ++sequence_}; }
  // Any thread.
  void Describe(const std::function<void(ProcessInfo&)>& change) { process_.Change(change); }
  // Any thread. The window's store as it would be if the window closed now, after `settle`.
  Trace ViewAsClosed(const Window& window, const std::function<void(Window&)>& settle,
                     bool stalled);

  void BeginNewStream();
  Frame CurrentProcessFrame();
  Frame Compress(PacketId id, const EncodedChunk& chunk) { return frames_.Write(id, chunk); }
  // These two are for a window that has no store.
  Status WriteTo(TraceFile& file, const WindowInfo& window);
  Status WriteEmptyWindow(TraceFile& file, WindowInfo window);
  // Null unless it is a flight recorder under `gpuprof run`, whose file keeps up with it.
  RingFile* RingOf(const Window& window);
  // Brings the file of a window that has begun up to date.
  void WriteOpen(Window& window);
  // Writes the window as it stands, and the process if its store lacks that.
  void WriteMetadata(Window& window);
  void WriteClosed(Window& window);

 private:
  // Returns whether the frame is where the store's others are.
  bool Append(Window& window, const Frame& frame);
  void WriteProcess(Window& window);
  Status UpdateRing(RingFile& ring, Window& window);

  ProcessFrame process_;
  Mutex& windows_lock_;
  std::atomic<std::uint64_t> stream_id_{NewStreamId()};
  std::atomic<std::uint64_t> sequence_{0};
  FrameWriter frames_;
  std::map<std::uint64_t, RingFile> rings_;  // by their windows' ids
};

Status WriterStalled();

}  // namespace gpuprof::impl
