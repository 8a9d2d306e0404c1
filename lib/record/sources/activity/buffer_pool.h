// The activity buffers that CUPTI borrows. They are handed out zeroed, which saves CUPTI the work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "lib/base/mutex.h"

namespace gpuprof::impl {

// Thread-safe. Its lock is taken once for each buffer, and only for a few instructions.
class BufferPool {
 public:
  // On a GPU that is never idle, CUPTI gives a buffer back only once it is full. So buffers are
  // small, and large only while they fill quickly.
  static constexpr std::size_t kSmallBytes = 16 << 10;
  static constexpr std::size_t kBufferBytes = 256 << 10;
  struct Buffer {
    std::uint8_t* data = nullptr;  // null if there is no memory
    std::size_t bytes = 0;
  };

  BufferPool() = default;
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  Buffer Lend(std::int64_t now_steady_ns);
  // Nothing for a buffer of CUPTI's previous client.
  [[nodiscard]] std::optional<std::int64_t> LentAt(const std::uint8_t* buffer) const;
  void Return(std::uint8_t* buffer, std::size_t used_bytes);

  // CUPTI keeps a buffer until the work in it has ended. So all that was launched before this time
  // has ended and been delivered. Nothing if no buffer is out.
  [[nodiscard]] std::optional<std::int64_t> OldestLoan() const;
  [[nodiscard]] std::uint64_t LentBytes() const;
  // Stops waiting for the buffers that are out now.
  void WriteOff();

 private:
  struct Loan {
    std::int64_t steady_ns = 0;
    std::size_t bytes = 0;
    bool written_off = false;
  };

  std::uint8_t* TakeFree();
  [[nodiscard]] std::size_t NextSize(std::int64_t now_steady_ns) const
      ABSL_EXCLUSIVE_LOCKS_REQUIRED(mutex_);

  mutable Mutex mutex_;
  std::vector<std::uint8_t*> free_ ABSL_GUARDED_BY(mutex_);
  std::unordered_map<const std::uint8_t*, Loan> lent_ ABSL_GUARDED_BY(mutex_);
  std::uint64_t lent_bytes_ ABSL_GUARDED_BY(mutex_) = 0;
  // Of the latest loan, unless that came back before it was full.
  Loan latest_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gpuprof::impl
