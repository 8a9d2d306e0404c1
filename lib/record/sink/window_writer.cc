#include "lib/record/sink/window_writer.h"

#include <algorithm>
#include <memory>
#include <tuple>
#include <utility>
#include <vector>

namespace gpuprof::impl {
namespace {

Status NotStored() {
  return {StatusCode::kInternal, "gpuprof failed while it stored records.",
          "Check that the process has memory to spare, and record again."};
}

// A reader from before 1.3 misses notes that are left out. So they stay where it would then take a
// loss for none, except in sampled windows, which it cannot judge in any case.
bool MayShareNotes(const WindowInfo& window) {
  const auto is_loss = [](const Gap& gap) {
    return gap.state == CoverageState::kPartial || gap.state == CoverageState::kUnavailable;
  };
  return !window.closed || window.sampled ||
         std::none_of(window.gaps.begin(), window.gaps.end(), is_loss);
}

}  // namespace

Status WriterStalled() {
  return {StatusCode::kDeadlineExceeded,
          "Writing the trace did not finish by the deadline; the disk may have stalled.",
          "Raise GPUPROF_DEADLINE, or write to another disk."};
}

void WindowWriter::BeginNewStream() {
  stream_id_ = NewStreamId();
  process_.Change([](ProcessInfo& process) { process.streams.clear(); });
}

Frame WindowWriter::CurrentProcessFrame() {
  return process_.Get(
      [this](const ProcessInfo& process) { return frames_.Write(NextId(), process); });
}

Status WindowWriter::WriteTo(TraceFile& file, const WindowInfo& window) {
  return file.Append(frames_.Write(NextId(), window)).status();
}

Status WindowWriter::WriteEmptyWindow(TraceFile& file, WindowInfo window) {
  window.id = NextId().sequence;
  std::ignore = file.Append(CurrentProcessFrame());
  return WriteTo(file, window);
}

bool WindowWriter::Append(Window& window, const Frame& frame) {
  TraceFile* file = window.store->streaming_file();
  const Result<Segment> written = file != nullptr ? file->Append(frame) : Segment::InMemory(frame);
  const MutexLock lock(windows_lock_);
  // The Trace that Stop returns must tell of a full disk even though the file cannot.
  if (written.ok() || window.phase == Window::Phase::kClosed)
    window.store->AddMetadata(written.ok() ? *written : Segment::InMemory(frame));
  if (window.status.ok() && !written.ok()) window.status = written.status();
  return written.ok();
}

void WindowWriter::WriteProcess(Window& window) {
  const Frame frame = CurrentProcessFrame();
  {
    const MutexLock lock(windows_lock_);
    if (window.store->described().process == frame) return;
  }
  // A flight recorder lets its frames go.
  if (!Append(window, frame) || window.store->flight_recorder()) return;
  const MutexLock lock(windows_lock_);
  window.store->described().process = frame;
}

void WindowWriter::WriteMetadata(Window& window) {
  WriteProcess(window);
  WindowInfo info;
  {
    const MutexLock lock(windows_lock_);
    window.changed = false;
    info = window.Describe();
    if (window.settings.continues && MayShareNotes(info))
      window.store->described().notes.Shorten(info);
  }
  const PacketId id = NextId();
  const bool written = Append(window, frames_.Write(id, info));
  const MutexLock lock(windows_lock_);
  if (written) window.store->described().notes.Written(id.sequence, info);
  window.store->ForgetDeletedFiles();
}

RingFile* WindowWriter::RingOf(const Window& window) {
  const std::shared_ptr<TraceFile>& file = window.store->file();
  if (!window.store->flight_recorder() || file == nullptr || !file->rewritable()) return nullptr;
  const auto frame_of = [this](const WindowInfo& info) { return frames_.Write(NextId(), info); };
  const MutexLock lock(windows_lock_);
  return &rings_.try_emplace(window.info.id, file, frame_of).first->second;
}

Status WindowWriter::UpdateRing(RingFile& ring, Window& window) {
  const Frame process = CurrentProcessFrame();
  WindowInfo info;
  {
    const MutexLock lock(windows_lock_);
    if (!std::exchange(window.changed, false) && !ring.Behind(process)) return {};
    info = window.Describe();
  }
  return ring.Update(process, info);
}

void WindowWriter::WriteOpen(Window& window) {
  if (window.store->streaming_file() != nullptr) return WriteMetadata(window);
  // What a flight recorder's file lacks for now, the recorder itself still has.
  if (RingFile* ring = RingOf(window)) std::ignore = UpdateRing(*ring, window);
}

void WindowWriter::WriteClosed(Window& window) {
  {
    const MutexLock lock(windows_lock_);
    if (window.unwritten != SourceCounts{}) window.Lose(window.unwritten, NotStored(), INT64_MAX);
    window.Evict(window.info.end_ns, INT64_MAX);
    window.AdvanceTo(Window::Phase::kClosed);
  }
  if (RingFile* ring = RingOf(window)) {
    const Status written = UpdateRing(*ring, window);
    WriteMetadata(window);
    const MutexLock lock(windows_lock_);
    rings_.erase(window.info.id);
    if (!written.ok()) window.status = written;
    return;
  }
  WriteMetadata(window);
  if (!window.store->flight_recorder() || window.store->file() == nullptr) return;
  std::vector<Segment> segments;
  {
    const MutexLock lock(windows_lock_);
    segments = window.store->Segments();
  }
  for (const Segment& segment : segments) {
    const Status written = window.store->file()->Append(segment.memory).status();
    const MutexLock lock(windows_lock_);
    if (!written.ok()) window.status = written;
  }
}

Trace WindowWriter::ViewAsClosed(const Window& window, const std::function<void(Window&)>& settle,
                                 bool stalled) {
  Window copy = [&] {
    const MutexLock lock(windows_lock_);
    Window apart = window;
    apart.store = std::make_shared<TraceStore>(*window.store);
    return apart;
  }();
  if (settle) settle(copy);
  copy.Evict(copy.info.end_ns, INT64_MAX);
  if (stalled) {
    copy.Lose(copy.unwritten, WriterStalled(), INT64_MAX);
    copy.Fail(WriterStalled(), copy.info.sources);
  }
  copy.AdvanceTo(Window::Phase::kClosed);
  FrameWriter frames;
  copy.store->AddMetadata(Segment::InMemory(frames.Write(NextId(), process_.info())));
  copy.store->AddMetadata(Segment::InMemory(frames.Write(NextId(), copy.Describe())));
  return Storage::MakeTrace(copy.store->Segments(), copy.status);
}

}  // namespace gpuprof::impl
