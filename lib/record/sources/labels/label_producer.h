// Produces the labels of memory. They are no source of their own: their loss is attribution's.
#pragma once

#include <cstdint>
#include <optional>

#include "lib/base/mutex.h"
#include "lib/record/sources/labels/label_book.h"
#include "lib/record/sources/producer.h"

namespace gpuprof::impl {

class LabelProducer final : public Producer {
 public:
  LabelProducer(const ProducerContext& context, LabelBook& book);

  Result<Claim> Enable(const Settings& settings) override;
  void Poll(bool flush) override;
  Settlement Settle(const Edge& edge) override;
  void HandOver() override;
  void Disable() override;

 private:
  void Push(EncodedChunk chunk) const;
  void WriteNews() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const ProducerContext context_;
  LabelBook& book_;

  Mutex mutex_;
  ChunkBuilder chunks_ ABSL_GUARDED_BY(mutex_);
  // A repeated label must bear the same time, so one Instant converts them all until the trace's
  // clock is stepped.
  std::optional<Instant> reference_ ABSL_GUARDED_BY(mutex_);
  std::optional<std::int64_t> repeat_since_steady_ns_ ABSL_GUARDED_BY(mutex_);
  std::int64_t repeated_ns_ ABSL_GUARDED_BY(mutex_) = 0;
};

}  // namespace gpuprof::impl
