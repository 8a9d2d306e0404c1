#include "lib/record/sink/chunk_writer.h"

#include <algorithm>
#include <utility>

#include "lib/format/modules.h"
#include "lib/record/host/process.h"
#include "lib/record/sources/labels/label_book.h"
#include "lib/record/sources/ranges/range_log.h"

namespace gpuprof::impl {
namespace {

// A small cap bounds what is kept, but should not starve the writer.
constexpr std::uint64_t kLeastQueueBytes = 8 << 20;

Status OverCap() {
  return {StatusCode::kResourceExhausted, "Records did not fit under the memory cap.",
          "Raise GPUPROF_MEMORY_CAP, or stream to a file with GPUPROF_OUTPUT."};
}
Status Backlog() {
  return {StatusCode::kResourceExhausted, "Records came faster than they could be written.",
          "Raise GPUPROF_MEMORY_CAP, or write to a faster disk."};
}
Status Stalled() {
  return {StatusCode::kDeadlineExceeded,
          "Writing the trace did not finish by the deadline; the disk may have stalled.",
          "Raise GPUPROF_DEADLINE, or write to another disk."};
}

std::int64_t WallMinusClock(clockid_t clock) {
  return clock == CLOCK_REALTIME ? 0 : ClockNs(CLOCK_REALTIME) - ClockNs(clock);
}

}  // namespace

Stream& Stream::Get() {
  static auto* const stream = new Stream;
  return *stream;
}

Stream::Stream()
    : process_(DescribeProcess()),
      stream_id_(NewStreamId()),
      host_chunks_([this](EncodedChunk chunk) {
        if (const std::optional<Delivery> delivery = Address(std::move(chunk), false))
          Deliver(*delivery);
      }),
      writer_("gpuprof-writer", [this] { Tick(); }) {
  SetRangeLogWaker([] { Get().Post([] { Get().Gather(false); }); });
}

Result<std::shared_ptr<Output>> Stream::MakeOutput(const Config& config, Deadline deadline) {
  if (config.output.empty()) return std::make_shared<Output>(config, nullptr);
  const auto file =
      writer_.Run(deadline, [config] { return OutputFile::Open(config.output, config.overwrite); });
  if (!file) return Stalled();
  if (!file->ok()) return file->status();
  // So that the file is a trace even if no window ever opens.
  writer_.Post([this, file = **file] { std::ignore = file->Append(ProcessFrame()); });
  return std::make_shared<Output>(config, **file);
}

Trace Stream::WriteEmpty(const std::shared_ptr<Output>& output, const Status& why,
                         Deadline deadline) {
  WindowInfo window;
  window.closed = true;
  window.gaps = {GapFrom(
      why, kAllSources,
      why.code() == StatusCode::kDisabled ? CoverageState::kOff : CoverageState::kUnavailable)};
  FrameWriter frames;
  if (!output || output->file() == nullptr) {
    const std::uint64_t id = NewStreamId();
    return Storage::MakeTrace({Segment::InMemory(frames.Write({id, 1}, DescribeProcess())),
                               Segment::InMemory(frames.Write({id, 2}, window))},
                              why);
  }
  const PacketId id = Get().NextId();
  window.id = id.sequence;
  Get().writer_.Run(deadline, [output, frame = frames.Write(id, window)] {
    return output->file()->Append(frame);
  });
  return WriteEmpty(nullptr, why, deadline);
}

void Stream::Describe(const Tracer::Description& libraries) {
  clock_ = libraries.clock;
  const std::lock_guard lock(mutex_);
  if (process_.cupti_path == libraries.cupti_path) return;
  process_.driver_version = libraries.driver_version;
  process_.driver_path = libraries.driver_path;
  process_.cupti_version = libraries.cupti_version;
  process_.cupti_path = libraries.cupti_path;
  process_frame_ = nullptr;
}

void Stream::SetDevices(std::vector<DeviceInfo> devices) {
  const std::lock_guard lock(mutex_);
  process_.devices = std::move(devices);
  process_frame_ = nullptr;
  for (const WindowPtr& window : windows_) window->changed = true;
}

void Stream::NewAttachment() {
  const std::lock_guard lock(mutex_);
  stream_id_ = NewStreamId();
  process_frame_ = nullptr;
}

void Stream::SetActive(bool active) {
  if (active) AddClockPair(Now());
  writer_.SetTicking(active);
}

void Stream::AddClockPair(const ClockPair& pair) {
  writer_.Post([this, pair] { ticks_.Add(pair); });
}

void Stream::Open(const WindowPtr& window) {
  {
    const std::lock_guard lock(mutex_);
    window->info.id = NextId().sequence;
    window->last_clock = Now();
    window->info.wall_minus_clock_ns = WallMinusClock(clock_);
    windows_.push_back(window);
  }
  Labels::Get().RepeatAll();
}

void Stream::Begin(const WindowPtr& window) {
  Update(*window, [&](Window& w) {
    if (w.info.begin_ns == 0) w.info.begin_ns = ClockNs(clock_);
  });
  if (window->output->streaming_file() != nullptr)
    writer_.Post([this, window] { WriteMetadata(*window); });
}

void Stream::Abandon(const WindowPtr& window) {
  const std::lock_guard lock(mutex_);
  windows_.erase(std::remove(windows_.begin(), windows_.end(), window), windows_.end());
}

bool Stream::Streaming() const {
  const std::lock_guard lock(mutex_);
  return std::any_of(windows_.begin(), windows_.end(), [](const WindowPtr& window) {
    return window->output->file() != nullptr || window->output->flight_recorder();
  });
}

void Stream::AddGap(const Gap& gap) {
  const std::lock_guard lock(mutex_);
  for (const WindowPtr& window : windows_) window->Add(gap);
}

std::optional<Stream::Delivery> Stream::Address(EncodedChunk chunk, bool may_drop) {
  const std::lock_guard lock(mutex_);
  if (windows_.empty()) return std::nullopt;
  std::uint64_t cap = kLeastQueueBytes;
  for (const WindowPtr& window : windows_) cap = std::max(cap, window->output->cap());
  if (may_drop && queued_bytes_ + chunk.bytes.size() > cap) {
    for (const WindowPtr& window : windows_) window->Lose(chunk.records, Backlog());
    return std::nullopt;
  }
  queued_bytes_ += chunk.bytes.size();
  for (const WindowPtr& window : windows_) {
    for (std::size_t source = 0; source < kSourceCount; ++source)
      window->unwritten[source] += chunk.records[source];
  }
  return Delivery{std::move(chunk), windows_};
}

void Stream::Push(EncodedChunk chunk) {
  // One step, so that a chunk is in the queue before Close can take its window off the list.
  const std::lock_guard lock(push_mutex_);
  if (std::optional<Delivery> delivery = Address(std::move(chunk), true)) {
    writer_.Post([this, delivery = std::move(*delivery)] { Deliver(delivery); });
  }
}

void Stream::Deliver(const Delivery& delivery) {
  const EncodedChunk& chunk = delivery.chunk;
  const PacketId id = NextId();
  const Result<Frame> frame = Guarded([&]() -> Result<Frame> { return frames_.Write(id, chunk); });
  for (const WindowPtr& window : delivery.windows) {
    Output& output = *window->output;
    Result<Segment> kept = frame.status();
    if (frame.ok())
      kept = output.streaming_file() != nullptr ? output.streaming_file()->Append(*frame)
                                                : Segment::InMemory(*frame);

    const std::lock_guard lock(mutex_);
    for (std::size_t source = 0; source < kSourceCount; ++source)
      window->unwritten[source] -= chunk.records[source];
    if (!kept.ok() && window->status.ok()) window->status = kept.status();
    if (!kept.ok() || (kept->memory && !output.HasRoomFor(kept->size))) {
      window->Lose(chunk.records, kept.ok() ? OverCap() : kept.status());
      continue;
    }
    output.AddChunk(*kept, id.sequence, chunk);
    if (window->info.first_chunk == 0) window->info.first_chunk = id.sequence;
    window->info.last_chunk = id.sequence;
    window->info.rows += chunk.rows;
    output.Evict(window->info, ClockNs(clock_));
  }
  const std::lock_guard lock(mutex_);
  queued_bytes_ -= chunk.bytes.size();
}

void Stream::Gather(bool open_ranges_too) {
  const ClockPair now = Now();
  ticks_.Add(now);
  const RangeLogNews news = DrainRangeLogs(now.ticks, ticks_, ranges_);
  for (const ThreadInfo& thread : news.threads) NameThread(thread, false);
  if (open_ranges_too) ranges_.WriteOpen(now.trace_ns);
  if (news.lost > 0) {
    AddGap({kRangeSources | Bit(Source::kAttribution), CoverageState::kPartial,
            "Ranges came faster than they could be written.",
            "Use fewer ranges in the innermost loops.", news.lost});
  }
  if (const std::uint64_t lost = ranges_.TakeLost()) AddGap(TooManyOpenRanges(lost));
  if (Labels::Get().Write(host_chunks_, WallMinusClock(clock_))) {
    AddGap({Bit(Source::kAttribution), CoverageState::kPartial,
            "Memory labels were left out because there were more than 65,536.",
            "Remove the labels of freed memory, with an empty label."});
  }
  const std::lock_guard lock(mutex_);
  for (const WindowPtr& window : windows_) window->CheckClock(now);
}

void Stream::Tick() {
  const bool streaming = Streaming();
  Gather(false);
  if (!streaming) return;
  if (ranges_.changed()) ranges_.WriteOpen(ClockNs(clock_));
  host_chunks_.Cut();
  std::unique_lock lock(mutex_);
  const std::vector<WindowPtr> windows = windows_;
  for (const WindowPtr& window : windows) {
    if (window->output->streaming_file() == nullptr || !window->changed ||
        window->info.begin_ns == 0)
      continue;
    lock.unlock();
    WriteMetadata(*window);
    lock.lock();
  }
}

Frame Stream::ProcessFrame() {
  const std::uint64_t generation = ModuleGeneration() + ThreadNamesGeneration();
  std::unique_lock lock(mutex_);
  if (process_frame_ && generation == generation_) return process_frame_;
  lock.unlock();
  std::vector<ModuleInfo> modules = LoadedModules();
  std::vector<ThreadInfo> threads = ThreadNames();
  lock.lock();
  // An unloaded module stays listed, since recorded addresses may lie in it, until another takes
  // its place.
  for (const ModuleInfo& old : process_.modules) {
    const auto overlaps = [&](const ModuleInfo& m) {
      return m.begin < old.end && old.begin < m.end;
    };
    if (std::none_of(modules.begin(), modules.end(), overlaps)) modules.push_back(old);
  }
  process_.modules = std::move(modules);
  process_.threads = std::move(threads);
  generation_ = generation;
  return process_frame_ = frames_.Write(NextId(), process_);
}

void Stream::Append(Window& window, const Frame& frame) {
  OutputFile* file = window.output->streaming_file();
  const Result<Segment> written = file != nullptr ? file->Append(frame) : Segment::InMemory(frame);
  const std::lock_guard lock(mutex_);
  // The Trace that Stop returns must tell of a full disk even though the file cannot.
  if (written.ok() || window.info.closed)
    window.output->AddMetadata(written.ok() ? *written : Segment::InMemory(frame));
  if (window.status.ok()) window.status = written.status();
}

void Stream::WriteMetadata(Window& window) {
  Append(window, ProcessFrame());
  std::unique_lock lock(mutex_);
  const WindowInfo info = window.info;
  window.changed = false;
  lock.unlock();
  Append(window, frames_.Write(NextId(), info));
}

Trace Stream::Close(const WindowPtr& window, Deadline deadline) {
  if (window->output->flight_recorder()) Labels::Get().RepeatAll();
  // Twice through the queue: chunks that were addressed to the window may be behind the first task.
  const auto done = std::make_shared<Latch>();
  const auto finish = [this, window, done] {
    std::unique_lock lock(mutex_);
    window->output->Evict(window->info, window->info.end_ns);
    window->info.closed = true;
    lock.unlock();
    WriteMetadata(*window);
    if (window->output->flight_recorder() && window->output->file() != nullptr) {
      lock.lock();
      const std::vector<Segment> kept = window->output->Segments();
      lock.unlock();
      for (const Segment& segment : kept) {
        const Status written = window->output->file()->Append(segment.memory).status();
        if (!written.ok()) Update(*window, [&](Window& w) { w.status = written; });
      }
    }
    done->Open();
  };
  writer_.Post([this, window, finish] {
    Gather(true);
    host_chunks_.Cut();
    const std::lock_guard lock(push_mutex_);
    Abandon(window);
    writer_.Post(finish);
  });
  if (!done->WaitUntil(deadline))
    return ViewAsClosed(
        *window, [](Window&) {}, true);
  const std::lock_guard lock(mutex_);
  return Storage::MakeTrace(window->output->Segments(), window->status);
}

Trace Stream::Snapshot(const WindowPtr& window, const std::function<void(Window&)>& finish,
                       Deadline deadline) {
  if (window->output->flight_recorder()) Labels::Get().RepeatAll();
  const auto gathered = writer_.Run(deadline, [this] {
    Gather(true);
    host_chunks_.Cut();
    ProcessFrame();
    return Status();
  });
  return ViewAsClosed(*window, finish, !gathered);
}

Trace Stream::ViewAsClosed(const Window& window, const std::function<void(Window&)>& finish,
                           bool stalled) {
  std::unique_lock lock(mutex_);
  Window copy = window;
  Output output = *window.output;
  const ProcessInfo process = process_;
  lock.unlock();
  finish(copy);
  output.Evict(copy.info, copy.info.end_ns);
  if (stalled) {
    copy.Lose(copy.unwritten, Stalled());
    copy.Fail(Stalled(), kAllSources);
  }
  copy.info.closed = true;
  FrameWriter frames;
  output.AddMetadata(Segment::InMemory(frames.Write(NextId(), process)));
  output.AddMetadata(Segment::InMemory(frames.Write(NextId(), copy.info)));
  return Storage::MakeTrace(output.Segments(), copy.status);
}

bool Stream::Full(const Output& output) const {
  const std::lock_guard lock(mutex_);
  return !output.HasRoomFor(1);
}

}  // namespace gpuprof::impl
