// Produces gpuprof's own ranges, and NVTX's where they come through libgpuprof.so.
#pragma once

#include <functional>

#include "lib/base/mutex.h"
#include "lib/format/range_table.h"
#include "lib/record/sources/producer.h"
#include "lib/record/sources/ranges/child_ranges.h"
#include "lib/record/sources/ranges/range_log.h"

namespace gpuprof::impl {

// It is polled while any Session exists, so that a window knows the ranges that enclose it.
class RangeProducer final : public Producer {
 public:
  // `receive_nvtx` has NVTX's events sent to `log`, and returns whether that can be done.
  RangeProducer(const ProducerContext& context, RangeLog& log, ChildRanges& children,
                std::function<bool()> receive_nvtx);

  Status Attach(const Settings& settings) override;
  Result<Claim> Enable(const Settings& settings) override;
  void Poll(bool flush) override;
  Settlement Settle(const Edge& edge) override;
  void HandOver() override;
  void Disable() override;

 private:
  [[nodiscard]] Sources Covered() const;
  // Returns the time up to which it has read.
  std::int64_t Drain() ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  const ProducerContext context_;
  RangeLog& log_;
  ChildRanges& children_;
  const std::function<bool()> receive_nvtx_;
  bool nvtx_ = false;

  Mutex mutex_;
  ChunkBuilder chunks_ ABSL_GUARDED_BY(mutex_);
  RangeTable table_ ABSL_GUARDED_BY(mutex_){chunks_};
  // An open range is written again for each window that opens or ends within it.
  bool repeat_open_ranges_ ABSL_GUARDED_BY(mutex_) = false;
  std::int64_t open_written_ns_ ABSL_GUARDED_BY(mutex_) = 0;
  // The ranges that end now belong to no window. Those from before the first window may.
  bool between_windows_ ABSL_GUARDED_BY(mutex_) = false;
};

}  // namespace gpuprof::impl
