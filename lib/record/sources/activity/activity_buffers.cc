#include "lib/record/sources/activity/activity_buffers.h"

#include <unistd.h>

#include <algorithm>
#include <utility>

#include "lib/base/guard.h"

namespace gpuprof::impl {
namespace {
// A buffer is asked for from inside a call, which began a little earlier.
constexpr std::int64_t kCallLeadNs = 10'000'000;
}  // namespace

ActivityBuffers::ActivityBuffers(const ProducerContext& context, const CuptiClient& cupti,
                                 CudaFacts& facts, LabelBook& labels)
    : context_(context),
      cupti_(cupti),
      facts_(facts),
      labels_(labels),
      chunks_([this](EncodedChunk chunk)
                  ABSL_NO_THREAD_SAFETY_ANALYSIS { Push(std::move(chunk)); }) {}

Status ActivityBuffers::Register() {
  const CuptiLibrary& cupti = cupti_.library();
  {
    const MutexLock lock(mutex_);
    if (!decoder_) decoder_.emplace(cupti, facts_, static_cast<std::uint32_t>(gettid()), chunks_);
  }
  registered = this;
  return cupti.Check(cupti.ActivityRegisterCallbacks(&OnRequest, &OnReturn),
                     "cuptiActivityRegisterCallbacks");
}

void ActivityBuffers::Keep(const Settings::Choice& choice, std::uint64_t memory_cap) {
  limit_ = std::max(limit_.load(), memory_cap);
  last_return_steady_ns_ = ClockNs(CLOCK_MONOTONIC);
  const MutexLock lock(mutex_);
  decoder_->Configure(choice);
  keeping_ = true;
}

void ActivityBuffers::Discard() {
  limit_ = kLeastLimit;
  const MutexLock lock(mutex_);
  keeping_ = false;
  // Rows that came after the last hand-over belong to no window.
  chunks_.Cut();
  launched_since_ns_ = INT64_MAX;
}

BufferPool::Buffer ActivityBuffers::Lend() {
  if (AtLimit()) {
    context_.control.Nudge();
    declined_ = CanDecline();
    if (declined_) return {};
  }
  return pool_.Lend(ClockNs(CLOCK_MONOTONIC));
}

void CUPTIAPI ActivityBuffers::OnRequest(std::uint8_t** buffer, std::size_t* size,
                                         std::size_t* max_records) {
  ActivityBuffers& self = *registered;
  BufferPool::Buffer lent;
  if (!self.cupti_.forked()) Quietly([&] { lent = self.Lend(); });
  *buffer = lent.data;
  *size = lent.bytes;
  *max_records = 0;
}

void CUPTIAPI ActivityBuffers::OnReturn(CUcontext /*context*/, std::uint32_t /*stream*/,
                                        std::uint8_t* buffer, std::size_t /*size*/,
                                        std::size_t used) {
  ActivityBuffers& self = *registered;
  if (self.cupti_.forked()) return;
  const std::optional<std::int64_t> lent_steady_ns = self.pool_.LentAt(buffer);
  if (!lent_steady_ns) return;
  const auto report = [&](const Status& failure) {
    self.context_.sink.Report(GapFrom(failure, kCuptiSources, CoverageState::kPartial),
                              RecordSink::Loss::kOfTheMoment);
  };
  Quietly([&] { Guarded([&] { self.Decode(buffer, used, *lent_steady_ns); }, report); });
  self.last_return_steady_ns_ = ClockNs(CLOCK_MONOTONIC);
  Quietly([&] { self.pool_.Return(buffer, used); });
}

void ActivityBuffers::Decode(std::uint8_t* buffer, std::size_t used, std::int64_t lent_steady_ns) {
  const MutexLock lock(mutex_);
  if (used == 0 || !keeping_) return;
  const Instant now = context_.clock.Now();
  const std::int64_t lent_ns = now.TraceNsAt(lent_steady_ns) - kCallLeadNs;
  launched_since_ns_ = std::min(launched_since_ns_.load(), lent_ns);
  chunks_.set_max_rows(context_.sink.max_chunk_rows());

  const std::uint64_t generation = chunks_.generation();
  decoder_->ShowMarkersTo(context_.incidents);
  const BufferNews news = decoder_->Decode(buffer, used);
  if (chunks_.generation() != generation) launched_since_ns_ = lent_ns;
  for (const Gap& gap : news.gaps) context_.sink.Report(gap, RecordSink::Loss::kOfTheMoment);
  if (!news.failed_call.empty()) context_.sink.Mention(news.failed_call);
  for (const CallFailure& call : news.unsuccessful_calls) context_.incidents.NoteResult(call);
  for (const ThreadInfo& thread : news.thread_names) context_.threads.Choose(thread);
  for (const BufferNews::Allocation& allocation : news.allocations) {
    labels_.NoteAllocation(allocation.address, allocation.bytes,
                           now.steady_ns + (allocation.time_ns - now.trace_ns));
  }
}

void ActivityBuffers::Push(EncodedChunk chunk) {
  if (keeping_) context_.sink.Push(std::move(chunk), launched_since_ns_);
}

void ActivityBuffers::HandOver() {
  const Instant now = context_.clock.Now();
  const std::int64_t oldest_steady_ns = pool_.OldestLoan().value_or(now.steady_ns);
  const MutexLock lock(mutex_);
  if (!decoder_) return;
  decoder_->WriteOpenMarkers(now.trace_ns);
  chunks_.Cut();
  launched_since_ns_ = INT64_MAX;
  context_.sink.ExpectWorkSince(now.TraceNsAt(oldest_steady_ns) - kCallLeadNs);
}

std::optional<Gap> ActivityBuffers::TakeDropped() {
  std::size_t dropped = 0;
  const bool declined = declined_.exchange(false);
  const CUptiResult result = cupti_.library().ActivityGetNumDroppedRecords(nullptr, 0, &dropped);
  if (!declined && (result != CUPTI_SUCCESS || dropped == 0)) return std::nullopt;
  if (declined) {
    return Gap{kAllSources, CoverageState::kPartial,
               "Records did not fit under the memory cap while CUPTI held them back for GPU work "
               "that had not ended.",
               "Raise GPUPROF_MEMORY_CAP.", dropped};
  }
  return Gap{kAllSources, CoverageState::kPartial,
             "CUPTI dropped records because it ran out of buffers.",
             "Record less, with GPUPROF_API=off or GPUPROF_CAPTURE, or free some memory.", dropped};
}

std::int64_t ActivityBuffers::LatestGpuEnd() const {
  const MutexLock lock(mutex_);
  return decoder_->latest_gpu_end_ns();
}

std::uint64_t ActivityBuffers::DropUntimedWork(bool drop) {
  const MutexLock lock(mutex_);
  decoder_->DropUntimedWork(drop);
  return decoder_->TakeUntimedKernels();
}

}  // namespace gpuprof::impl
