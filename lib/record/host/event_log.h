// One thread's log of events. The thread appends without a lock, and one reader drains it.
#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>

namespace gpuprof::impl {

// What the logs of one kind of event share: a limit on their memory, and their reader.
struct LogBudget {
  // Called on a thread that logs, when it is time to drain. It must not block.
  std::function<void()> wake_reader = [] {};
  int max_full_blocks = 512;
  std::atomic<int> full_blocks{0};
  std::atomic<std::uint64_t> lost{0};  // events that found no room
};

class EventLog {
 public:
  static constexpr std::size_t kBlockBytes = 64 << 10;
  enum class Need { kWithinBudget, kEvenOverBudget };

  explicit EventLog(LogBudget& budget) : budget_(budget) {}
  EventLog(const EventLog&) = delete;
  EventLog& operator=(const EventLog&) = delete;
  ~EventLog();

  // For its thread. Room for an event of a multiple of 8 bytes, which Commit then publishes; or
  // null, and the event is counted as lost. No event may be larger than a block.
  char* Reserve(std::size_t bytes, Need need = Need::kWithinBudget) noexcept {
    if (tail_used_ + bytes > kBlockBytes && !Grow(need)) return nullptr;
    // The reader's core had these lines last. The thread's next lock would wait for them.
    __builtin_prefetch(tail_->bytes + std::min(tail_used_ + kBytesAhead, kBlockBytes), 1);
    return tail_->bytes + tail_used_;
  }
  void Commit(std::size_t bytes) noexcept {
    tail_used_ += bytes;
    tail_->used.store(tail_used_, std::memory_order_release);
  }

  // For the reader. Offers runs of whole events to `read`, which returns how many bytes it took,
  // until it leaves some. Returns whether the log is now empty.
  bool Drain(const std::function<std::size_t(std::string_view)>& read);

 private:
  static constexpr std::size_t kBytesAhead = 128;

  struct Block {
    std::atomic<std::size_t> used{0};
    std::atomic<Block*> next{nullptr};  // set once `used` is final
    alignas(8) char bytes[kBlockBytes];
  };

  bool Grow(Need need) noexcept;
  Block* TakeSpare();
  void Recycle(Block* block);

  LogBudget& budget_;
  // Its thread's. A log that has no block yet counts as full.
  Block* tail_ = nullptr;
  std::size_t tail_used_ = kBlockBytes;
  // The reader's, on another cache line. The thread sets `head_` once, to its first block.
  alignas(64) std::atomic<Block*> head_{nullptr};
  std::size_t consumed_ = 0;
  // Drained blocks, on their way back to the thread.
  std::atomic<Block*> spares_{nullptr};
  std::atomic<int> spare_count_{0};
};

}  // namespace gpuprof::impl
