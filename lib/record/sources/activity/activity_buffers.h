// Lends CUPTI its buffers, within the memory cap, and decodes those that come back.
#pragma once

#include <atomic>
#include <cstdint>
#include <optional>

#include "lib/base/mutex.h"
#include "lib/record/cupti/client.h"
#include "lib/record/sources/activity/activity_decoder.h"
#include "lib/record/sources/activity/buffer_pool.h"
#include "lib/record/sources/labels/label_book.h"
#include "lib/record/sources/producer.h"

namespace gpuprof::impl {

// Thread-safe. CUPTI's buffer callbacks carry no pointer, so they go to the last one registered.
class ActivityBuffers {
 public:
  ActivityBuffers(const ProducerContext& context, const CuptiClient& cupti, CudaFacts& facts,
                  LabelBook& labels);

  // On the control thread, whose own calls are left out.
  Status Register();
  // From here until Discard, records are kept. The cap only rises meanwhile.
  void Keep(const Settings::Choice& choice, std::uint64_t memory_cap);
  void Discard();
  void HandOver();

  [[nodiscard]] std::optional<std::int64_t> OldestLoan() const { return pool_.OldestLoan(); }
  void WriteOff() { pool_.WriteOff(); }
  // Whether the next buffer might not fit.
  [[nodiscard]] bool AtLimit() const {
    return pool_.LentBytes() + BufferPool::kBufferBytes > limit_;
  }
  // Before 12.9, CUPTI could crash if it was refused a buffer.
  [[nodiscard]] bool CanDecline() const { return cupti_.library().version >= kCupti12_9; }
  [[nodiscard]] std::int64_t last_return_steady_ns() const { return last_return_steady_ns_; }
  // For the records that CUPTI has dropped since the last call, if any.
  std::optional<Gap> TakeDropped();

  [[nodiscard]] std::int64_t LatestGpuEnd() const;
  // Returns how many kernels were dropped since the last call.
  std::uint64_t DropUntimedWork(bool drop);

 private:
  // A small cap bounds what is kept, but should not starve CUPTI.
  static constexpr std::uint64_t kLeastLimit = 8 << 20;

  static void CUPTIAPI OnRequest(std::uint8_t** buffer, std::size_t* size,
                                 std::size_t* max_records);
  static void CUPTIAPI OnReturn(CUcontext context, std::uint32_t stream, std::uint8_t* buffer,
                                std::size_t size, std::size_t used);
  BufferPool::Buffer Lend();
  void Decode(std::uint8_t* buffer, std::size_t used, std::int64_t lent_steady_ns);
  void Push(EncodedChunk chunk) ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  static inline std::atomic<ActivityBuffers*> registered{nullptr};

  const ProducerContext context_;
  const CuptiClient& cupti_;
  CudaFacts& facts_;
  LabelBook& labels_;
  BufferPool pool_;
  std::atomic<std::uint64_t> limit_{kLeastLimit};
  std::atomic<bool> declined_{false};
  std::atomic<std::int64_t> last_return_steady_ns_{0};
  // When the oldest buffer was lent that has rows in `chunks_`, on the trace's clock.
  std::atomic<std::int64_t> launched_since_ns_{INT64_MAX};

  mutable Mutex mutex_;
  bool keeping_ ABSL_GUARDED_BY(mutex_) = false;
  ChunkBuilder chunks_ ABSL_GUARDED_BY(mutex_);
  std::optional<ActivityDecoder> decoder_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gpuprof::impl
