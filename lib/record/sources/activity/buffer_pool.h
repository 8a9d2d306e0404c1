// The activity buffers that CUPTI borrows. They are handed out zeroed, which saves CUPTI the work.
#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <vector>

#include "lib/base/mutex.h"

namespace gpuprof::impl {

// Thread-safe. Its lock is taken once for each mebibyte of records, and only for a few
// instructions.
class BufferPool {
 public:
  // A running kernel holds back everything in its buffer, so buffers are small.
  static constexpr std::size_t kBufferBytes = 1 << 20;

  BufferPool() = default;
  BufferPool(const BufferPool&) = delete;
  BufferPool& operator=(const BufferPool&) = delete;
  ~BufferPool();

  // Null if there is no memory.
  std::uint8_t* Lend(std::int64_t now_steady_ns);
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
    bool written_off = false;
  };

  std::uint8_t* TakeFree();

  mutable Mutex mutex_;
  std::vector<std::uint8_t*> free_ ABSL_GUARDED_BY(mutex_);
  std::unordered_map<const std::uint8_t*, Loan> lent_ ABSL_GUARDED_BY(mutex_);
};

}  // namespace gpuprof::impl
