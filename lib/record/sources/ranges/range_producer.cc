#include "lib/record/sources/ranges/range_producer.h"

#include <utility>

#include "lib/base/text.h"
#include "lib/record/sources/incident_watch.h"

namespace gpuprof::impl {
namespace {

constexpr Sources kNvtx = Bit(Source::kNvtx);

Gap RangeLogsWereFull(std::uint64_t lost) {
  return {kRangeSources | Bit(Source::kAttribution), CoverageState::kPartial,
          "Ranges came faster than they could be written.",
          "Use fewer ranges in the innermost loops.", lost};
}

Gap MailboxWasFull(std::uint64_t lost) {
  return {kNvtx, CoverageState::kPartial,
          "NVTX ranges of forked children were left out, because they came too fast or had names "
          "of over 200 bytes.",
          "Use fewer ranges and shorter names in them.", lost};
}

Gap NoMailbox() {
  return {kNvtx, CoverageState::kPartial,
          "There was no memory to share with forked children, so any NVTX ranges of theirs are "
          "missing.",
          "Check that the process has memory to spare, and record again."};
}

Gap ChildrenStartedCuda(std::uint64_t children) {
  return {kCuptiSources, CoverageState::kPartial,
          "The GPU work of " + Counted(children, "process") +
              " is missing: they were forked after recording began, and CUPTI does not survive a "
              "fork.",
          "Fork before the first range that triggers a capture, or start the children with exec."};
}

Gap ChildrenNeverRecorded(std::uint64_t ranges) {
  return {kNvtx, CoverageState::kPartial,
          "NVTX ranges are missing from children that were forked before CUDA started, and that "
          "have not started it themselves.",
          "Start CUDA before forking workers that do not use it.", ranges};
}

}  // namespace

RangeProducer::RangeProducer(const ProducerContext& context, RangeLog& log, ChildRanges& children,
                             std::function<bool()> receive_nvtx)
    : context_(context),
      log_(log),
      children_(children),
      receive_nvtx_(std::move(receive_nvtx)),
      chunks_([this](EncodedChunk chunk) ABSL_NO_THREAD_SAFETY_ANALYSIS {
        if (!between_windows_) context_.sink.Push(std::move(chunk), 0);
      }) {}

Sources RangeProducer::Covered() const { return Bit(Source::kRanges) | (nvtx_ ? kNvtx : 0); }

Status RangeProducer::Attach(const Settings& /*settings*/) {
  nvtx_ = receive_nvtx_();
  if (nvtx_) children_.Share();
  return {};
}

Result<Claim> RangeProducer::Enable(const Settings& settings) {
  Claim claim{Covered()};
  if (!nvtx_ && !settings.choice.nvtx_markers) {
    claim.gaps.push_back({kNvtx, CoverageState::kOff, "NVTX was not told to report to gpuprof.",
                          RowOf(Source::kNvtx).turn_on});
  }
  if (nvtx_ && !children_.shared()) claim.gaps.push_back(NoMailbox());
  const MutexLock lock(mutex_);
  if (between_windows_) {
    Drain();
    chunks_.Cut();
    between_windows_ = false;
  }
  repeat_open_ranges_ = true;
  return claim;
}

// A range that was lost may have lasted for any length of time, so these losses last too.
std::int64_t RangeProducer::Drain() {
  const auto report = [&](std::uint64_t count, Gap (*describe)(std::uint64_t)) {
    if (count > 0) context_.sink.Report(describe(count), RecordSink::Loss::kLasting);
  };
  const TickConverter ticks = context_.clock.Calibrate();
  chunks_.set_max_rows(context_.sink.max_chunk_rows());
  context_.incidents.Follow(table_);
  log_.Drain(ticks, context_.threads, table_);
  const ChildRanges::Missing missing = children_.Drain(ticks, table_);
  report(log_.budget().lost.exchange(0), RangeLogsWereFull);
  report(table_.TakeLost(), TooManyOpenRanges);
  report(missing.ranges, MailboxWasFull);
  report(missing.cuda_children, ChildrenStartedCuda);
  return ticks.latest().trace_ns;
}

void RangeProducer::Poll(bool /*flush*/) {
  const MutexLock lock(mutex_);
  Drain();
}

Settlement RangeProducer::Settle(const Edge& /*edge*/) {
  Settlement settlement{Covered()};
  if (const std::uint64_t ranges = children_.Unrecorded())
    settlement.gaps.push_back(ChildrenNeverRecorded(ranges));
  const MutexLock lock(mutex_);
  repeat_open_ranges_ = true;
  return settlement;
}

void RangeProducer::HandOver() {
  const MutexLock lock(mutex_);
  const std::int64_t now_ns = Drain();
  const bool fading = open_written_ns_ < context_.sink.repeat_before_ns();
  if (repeat_open_ranges_ || fading || table_.changed()) {
    table_.WriteOpen(now_ns);
    open_written_ns_ = now_ns;
  }
  repeat_open_ranges_ = false;
  chunks_.Cut();
}

void RangeProducer::Disable() {
  const MutexLock lock(mutex_);
  between_windows_ = true;
}

}  // namespace gpuprof::impl
