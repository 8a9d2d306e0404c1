#include "lib/record/sink/chunk_writer.h"

#include <algorithm>
#include <utility>

#include "lib/record/sink/empty_trace.h"

namespace gpuprof::impl {
namespace {

using Phase = Window::Phase;

// A small cap bounds what is kept, but should not starve the writer.
constexpr std::uint64_t kLeastQueueBytes = 8 << 20;
constexpr std::size_t kUsualChunkRows = 1 << 16;

Status OverCap() {
  return {StatusCode::kResourceExhausted, "Records did not fit under the memory cap.",
          "Raise GPUPROF_MEMORY_CAP, or stream to a file with GPUPROF_OUTPUT."};
}
Status Backlog() {
  return {StatusCode::kResourceExhausted, "Records came faster than they could be written.",
          "Raise GPUPROF_MEMORY_CAP, or write to a faster disk."};
}

// 0 while a flight recorder has let nothing go.
std::int64_t MiddleOfKeptTime(const Window& window, std::int64_t now_ns) {
  return window.opened_ns == 0 ? 0 : window.info.begin_ns + (now_ns - window.info.begin_ns) / 2;
}

}  // namespace

ChunkWriter::ChunkWriter(const Clock& clock, const ThreadNames& threads)
    : clock_(clock),
      max_chunk_rows_(kUsualChunkRows),
      packets_(threads, mutex_),
      thread_("gpuprof-writer", [this](Worker::Wake) { Tick(); }) {}

Result<std::shared_ptr<TraceFile>> ChunkWriter::OpenFile(const std::string& pattern, bool overwrite,
                                                         std::optional<std::uint64_t> max_size,
                                                         Deadline deadline) {
  const auto file =
      thread_.Run(deadline, [this, pattern, overwrite] { return files_.Open(pattern, overwrite); });
  if (!file) return WriterStalled();
  if (!file->ok()) return *file;
  Post([this, file = **file, max_size] {
    file->SetMaxSize(max_size);
    // So that the file is a trace even if no window ever opens.
    std::ignore = file->Append(packets_.CurrentProcessFrame());
  });
  return *file;
}

// If it fails, the file grows to the limit, and the windows then tell of their loss.
void ChunkWriter::RotateIfDue(const std::shared_ptr<TraceFile>& file, Deadline deadline) {
  thread_.Run(deadline, [this, file] {
    const auto goes_there = [&](const Window& window) { return window.store->file() == file; };
    if (!file->full() || CountWindows(goes_there) > 0 || !files_.Rotate(file)) return Status();
    {
      const MutexLock lock(mutex_);
      last_added_.reset();
    }
    return file->Append(packets_.CurrentProcessFrame()).status();
  });
}

void ChunkWriter::WriteEmptyWindow(const std::shared_ptr<TraceFile>& file, const WindowInfo& window,
                                   Deadline deadline) {
  thread_.Run(deadline, [this, file, window] { return packets_.WriteEmptyWindow(*file, window); });
}

void ChunkWriter::RemoveIfIdle(const std::shared_ptr<TraceFile>& file, Deadline deadline) {
  thread_.Run(deadline, [file] {
    file->RemoveIfIdle();
    return Status();
  });
}

void ChunkWriter::CatchUp(Deadline deadline) {
  thread_.Run(deadline, [] { return Status(); });
}

// Behind the chunks with the work that is no longer expected, or its calls would be let go first.
void ChunkWriter::ExpectWorkSince(std::int64_t time_ns) {
  Post([this, time_ns] { work_expected_since_ns_ = time_ns; });
}

// A task ahead of the first turn may queue more, as a Close does, and those go first too.
void ChunkWriter::PostLast(const std::function<void()>& task) {
  Post([this, task] { Post(task); });
}

// Behind the windows that are still being written to the old one. It waits, or the next window
// could begin in the old stream and end in the new.
void ChunkWriter::BeginNewStream(Deadline deadline) {
  const auto begun = std::make_shared<Latch>();
  PostLast([this, begun] {
    packets_.BeginNewStream();
    begun->Open();
  });
  begun->WaitUntil(deadline);
}

void ChunkWriter::ReportIfCutShort(const Gap& gap) {
  bool writing = false;
  {
    const MutexLock lock(mutex_);
    for (const WindowPtr& window : windows_) {
      if (window->gap_if_cut_short || window->store->file() == nullptr) continue;
      window->gap_if_cut_short = gap;
      // One that is opening is written when it begins.
      if (window->phase != Phase::kOpen) continue;
      Post([this, window] { packets_.WriteOpen(*window); });
      writing = true;
    }
  }
  if (writing) CatchUp(After(std::chrono::seconds(1)));
}

void ChunkWriter::Report(const Gap& gap, Loss loss) {
  if (loss == Loss::kIfCutShort) return ReportIfCutShort(gap);
  const std::int64_t now_ns = clock_.TraceNs();
  const MutexLock lock(mutex_);
  for (const WindowPtr& window : windows_) {
    // The reader would take a gap in a source that is off for its reason.
    Gap own = gap;
    if (window->phase != Phase::kOpening) own.sources &= window->info.sources;
    if (loss == Loss::kLasting) {
      window->Add(own);
    } else if (own.sources != 0) {
      window->AddUntil(own, now_ns);
    }
  }
}

void ChunkWriter::ReportToLive(const Gap& gap) {
  const std::int64_t now_ns = clock_.TraceNs();
  const MutexLock lock(mutex_);
  for (const WindowPtr& window : windows_) {
    if (window->live()) window->AddUntil(gap, now_ns);
  }
}

void ChunkWriter::Mention(const std::string& sentence) {
  const MutexLock lock(mutex_);
  for (const WindowPtr& window : windows_) {
    if (window->status.ok() && window->status.cause().empty())
      window->status = {StatusCode::kOk, sentence};
  }
}

void ChunkWriter::Describe(const std::function<void(ProcessInfo&)>& change) {
  packets_.Describe(change);
  const MutexLock lock(mutex_);
  for (const WindowPtr& window : windows_) window->changed = true;
}

std::optional<std::int64_t> ChunkWriter::FlightRecorderSpan() const {
  const MutexLock lock(mutex_);
  std::optional<std::int64_t> span;
  for (const WindowPtr& window : windows_) {
    if (const auto kept = window->store->keep_last())
      span = std::max(span.value_or(0), kept->count());
  }
  return span;
}

void ChunkWriter::FitToWindows() {
  // A compressed row takes about 5 bytes, so a ring then has room for some fifty chunks.
  constexpr std::uint64_t kCapBytesPerRow = 256;
  constexpr std::uint64_t kLeastRows = 64;
  std::uint64_t rows = kUsualChunkRows;
  for (const WindowPtr& window : windows_) {
    if (window->store->flight_recorder())
      rows = std::min(rows, window->store->cap() / kCapBytesPerRow);
  }
  max_chunk_rows_ = std::max(rows, kLeastRows);
  thread_.SetTicking(!windows_.empty());
}

bool ChunkWriter::Continues(const Window& window) const {
  const std::shared_ptr<const Window> last = last_added_.lock();
  if (!last || last->store != window.store || !windows_.empty()) return false;
  return last->written && !last->overlapped && !last->lost_chunks;
}

bool ChunkWriter::Add(const WindowPtr& window) {
  const MutexLock lock(mutex_);
  if (window->phase != Phase::kOpening) return false;
  for (const WindowPtr& other : windows_) {
    if (other->live()) window->overlapped = window->info.shared_begin = true;
    if (other->phase == Phase::kSettling) other->overlapped = other->info.shared_end = true;
  }
  window->settings.continues = Continues(*window);
  last_added_ = window;
  window->info.id = packets_.NextId().sequence;
  window->last_clock = clock_.Now();
  window->info.wall_minus_clock_ns = clock_.WallMinusTraceNs();
  windows_.push_back(window);
  FitToWindows();
  return true;
}

void ChunkWriter::Begin(const WindowPtr& window) {
  const MutexLock lock(mutex_);
  if (window->phase != Phase::kOpening) return;
  window->AdvanceTo(Phase::kOpen);
  // An earlier begin is converted only now that the trace's clock is known.
  const Instant now = clock_.Now();
  window->info.begin_ns = now.TraceNsAt(window->begins_at.value_or(now).steady_ns);
  if (window->store->streaming_file() != nullptr) {
    // One more sampled window that a crash cut short is only unseen time, and its calls show the
    // reader that its work belongs to no other. If it lasts, the next tick writes it.
    const bool may_wait = window->info.sampled && window->settings.continues &&
                          (window->info.sources & kCallSources) != 0;
    if (!may_wait) Post([this, window] { packets_.WriteMetadata(*window); });
  } else if (const std::shared_ptr<TraceFile>& file = window->store->file()) {
    Post([this, file, window, promise = PromiseOf(window->info)] {
      std::ignore = packets_.WriteTo(*file, promise);
      packets_.WriteOpen(*window);
    });
  }
}

void ChunkWriter::End(Window& window, std::int64_t end_ns) {
  const MutexLock lock(mutex_);
  if (window.phase >= Phase::kSettling) return;
  window.AdvanceTo(Phase::kSettling);
  const bool beside_another = std::any_of(windows_.begin(), windows_.end(), [&](const auto& other) {
    return other.get() != &window && other->live();
  });
  window.info.end_ns = window.evict_as_of_ns = end_ns;
  window.overlapped |= beside_another;
  // Without calls, the reader could tell later work apart only by when it ran.
  window.info.shared_end = beside_another || (window.info.sources & kCallSources) != 0;
}

void ChunkWriter::Remove(const WindowPtr& window) {
  windows_.erase(std::remove(windows_.begin(), windows_.end(), window), windows_.end());
  FitToWindows();
}

void ChunkWriter::Abandon(const WindowPtr& window) {
  const MutexLock lock(mutex_);
  window->AdvanceTo(Phase::kClosed);
  Remove(window);
}

int ChunkWriter::CountWindows(const std::function<bool(const Window&)>& test) const {
  const MutexLock lock(mutex_);
  return static_cast<int>(std::count_if(windows_.begin(), windows_.end(),
                                        [&](const WindowPtr& window) { return test(*window); }));
}

bool ChunkWriter::Full(const TraceStore& store) const {
  const MutexLock lock(mutex_);
  return !store.HasRoomFor(1);
}

// Under the lock, so that the chunk is in the queue before Close can queue its window's end.
void ChunkWriter::Push(EncodedChunk chunk, std::int64_t launched_since_ns) {
  const MutexLock lock(mutex_);
  if (windows_.empty()) return;
  std::uint64_t cap = kLeastQueueBytes;
  for (const WindowPtr& window : windows_) cap = std::max(cap, window->store->cap());
  if (queued_bytes_ + chunk.bytes.size() > cap) {
    for (const WindowPtr& window : windows_)
      window->Lose(chunk.records, Backlog(), chunk.latest_ns);
    return;
  }
  queued_bytes_ += chunk.bytes.size();
  for (const WindowPtr& window : windows_) {
    for (std::size_t source = 0; source < kSourceCount; ++source)
      window->unwritten[source] += chunk.records[source];
  }
  Post([this, delivery = Delivery{std::move(chunk), launched_since_ns, windows_}] {
    Deliver(delivery);
  });
}

void ChunkWriter::Keep(Window& window, const Delivery& delivery, PacketId id,
                       const Result<Segment>& segment) {
  const EncodedChunk& chunk = delivery.chunk;
  if (!segment.ok()) {
    if (window.status.ok()) window.status = segment.status();
    window.Lose(chunk.records, segment.status(), chunk.latest_ns);
  } else if (segment->memory && !window.store->HasRoomFor(segment->size)) {
    window.Lose(chunk.records, OverCap(), chunk.latest_ns);
  } else {
    window.store->AddChunk(*segment, id.sequence, chunk, delivery.launched_since_ns);
    if (window.info.first_chunk == 0) window.info.first_chunk = id.sequence;
    window.info.last_chunk = id.sequence;
    window.info.rows += chunk.rows;
    // A Snapshot or a Stop that is waiting for work must find the time before it still there.
    const std::int64_t now_ns = std::min(clock_.TraceNs(), window.evict_as_of_ns);
    if (window.phase != Phase::kOpening) window.Evict(now_ns, work_expected_since_ns_);
  }
  // Last, so that if anything above throws, the records are still owed and count as lost.
  for (std::size_t source = 0; source < kSourceCount; ++source)
    window.unwritten[source] -= chunk.records[source];
}

void ChunkWriter::Deliver(const Delivery& delivery) {
  const EncodedChunk& chunk = delivery.chunk;
  const PacketId id = packets_.NextId();
  const Result<Frame> frame =
      Guarded([&]() -> Result<Frame> { return packets_.Compress(id, chunk); });
  {
    const MutexLock lock(mutex_);
    queued_bytes_ -= chunk.bytes.size();
  }
  for (const WindowPtr& window : delivery.windows) {
    if (window->store->file() != nullptr) window->store->file()->Notice(chunk);
    TraceFile* streaming = window->store->streaming_file();
    Result<Segment> segment = frame.status();
    if (frame.ok())
      segment = streaming != nullptr ? streaming->AppendRecords(*frame) : Segment::InMemory(*frame);
    RingFile* ring = packets_.RingOf(*window);
    if (ring != nullptr && frame.ok()) ring->Append(*frame);
    const MutexLock lock(mutex_);
    Keep(*window, delivery, id, segment);
    if (ring != nullptr) repeat_before_ns_ = MiddleOfKeptTime(*window, clock_.TraceNs());
  }
}

void ChunkWriter::Tick() {
  std::vector<WindowPtr> outdated;
  {
    const Instant now = clock_.Now();
    const MutexLock lock(mutex_);
    for (const WindowPtr& window : windows_) {
      window->CheckClock(now);
      // A flight recorder's file can also fall behind for lack of room.
      const bool due = window->changed || window->store->flight_recorder();
      if (due && window->phase != Phase::kOpening) outdated.push_back(window);
    }
  }
  for (const WindowPtr& window : outdated) packets_.WriteOpen(*window);
}

Status ChunkWriter::Close(const WindowPtr& window, Deadline deadline) {
  const auto done = std::make_shared<Latch>();
  // Twice through the queue: a task ahead of the first may push more chunks.
  Post([this, window, done] {
    const Instant now = clock_.Now();
    const MutexLock lock(mutex_);
    window->CheckClock(now);
    Remove(window);
    Post([this, window, done] {
      packets_.WriteClosed(*window);
      With(*window, [](Window& w) { w.written = true; });
      done->Open();
    });
  });
  const bool in_time = done->WaitUntil(deadline);
  const MutexLock lock(mutex_);
  return in_time || !window->status.ok() ? window->status : WriterStalled();
}

void ChunkWriter::Amend(const WindowPtr& window, const std::function<void(Window&)>& change,
                        Deadline deadline) {
  const bool written = With(*window, [&](Window& w) {
    change(w);
    return w.phase == Phase::kClosed;
  });
  if (!written) return;
  Post([this, window] { packets_.WriteMetadata(*window); });
  CatchUp(deadline);
}

Trace ChunkWriter::View(const Window& window) {
  {
    const MutexLock lock(mutex_);
    if (window.written) return Storage::MakeTrace(window.store->Segments(), window.status);
  }
  return packets_.ViewAsClosed(window, nullptr, true);
}

Trace ChunkWriter::Snapshot(const WindowPtr& window, const std::function<void(Window&)>& settle,
                            Deadline deadline) {
  const auto requeue = [this](const std::function<void()>& task) { PostLast(task); };
  const auto written = RunUntil(deadline, requeue, [this] {
    packets_.CurrentProcessFrame();
    return Status();
  });
  With(*window, [now = clock_.Now()](Window& w) { w.CheckClock(now); });
  return packets_.ViewAsClosed(*window, settle, !written);
}

}  // namespace gpuprof::impl
