#include "lib/record/sources/labels/label_producer.h"

#include <algorithm>
#include <cstdlib>
#include <utility>

namespace gpuprof::impl {
namespace {

Gap TooManyLabels() {
  return {Bit(Source::kAttribution), CoverageState::kPartial,
          "Memory labels were left out because there were more than 65,536.",
          "Remove the labels of freed memory, with an empty label."};
}

}  // namespace

LabelProducer::LabelProducer(const ProducerContext& context, LabelBook& book)
    : context_(context),
      book_(book),
      chunks_([this](EncodedChunk chunk) { Push(std::move(chunk)); }) {}

// A label stands until now, however old it is, so a flight recorder must not let it go by its age.
void LabelProducer::Push(EncodedChunk chunk) const {
  chunk.latest_ns = std::max(chunk.latest_ns, context_.clock.TraceNs());
  context_.sink.Push(std::move(chunk), 0);
}

Result<Claim> LabelProducer::Enable(const Settings& settings) {
  book_.SetRecording(true);
  if (!settings.continues || !book_.CatchUp()) book_.RepeatSince(INT64_MAX);
  return Claim{};
}

void LabelProducer::WriteNews() {
  // A label given right after an allocation must not be dated before it.
  constexpr std::int64_t kDriftAllowedNs = 2000;
  const LabelBook::News news = book_.TakeNews();
  if (news.some_left_out) context_.sink.Report(TooManyLabels(), RecordSink::Loss::kLasting);
  if (news.labels.empty()) return;
  const Instant now = context_.clock.Now();
  if (!reference_ ||
      std::abs(reference_->TraceNsAt(now.steady_ns) - now.trace_ns) > kDriftAllowedNs)
    reference_ = now;
  for (const Label& label : news.labels) {
    Shape shape;
    shape.name = chunks_.Name(label.text);
    const std::int64_t time_ns = reference_->TraceNsAt(label.steady_ns);
    chunks_.Add(Kind::kLabel, shape, {time_ns, time_ns, 0, label.address, label.bytes});
  }
}

void LabelProducer::Poll(bool /*flush*/) {
  const MutexLock lock(mutex_);
  WriteNews();
}

Settlement LabelProducer::Settle(const Edge& edge) {
  Settlement settlement;
  if (book_.Incomplete()) settlement.gaps.push_back(TooManyLabels());
  if (const std::optional<std::int64_t> kept_ns = context_.sink.FlightRecorderSpan()) {
    const MutexLock lock(mutex_);
    repeat_since_steady_ns_ = edge.at.steady_ns - *kept_ns;
  }
  return settlement;
}

void LabelProducer::HandOver() {
  const MutexLock lock(mutex_);
  if (!repeat_since_steady_ns_ && repeated_ns_ < context_.sink.repeat_before_ns()) {
    repeat_since_steady_ns_ =
        ClockNs(CLOCK_MONOTONIC) - context_.sink.FlightRecorderSpan().value_or(0);
  }
  if (repeat_since_steady_ns_) {
    book_.RepeatSince(std::max<std::int64_t>(1, *repeat_since_steady_ns_));
    repeated_ns_ = context_.clock.TraceNs();
  }
  repeat_since_steady_ns_.reset();
  WriteNews();
  chunks_.Cut();
}

void LabelProducer::Disable() { book_.SetRecording(false); }

}  // namespace gpuprof::impl
