#include "lib/record/sources/activity/buffer_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace gpuprof::impl {
namespace {
constexpr std::size_t kMaxFree = 8;
}  // namespace

BufferPool::~BufferPool() {
  for (std::uint8_t* buffer : free_) munmap(buffer, kBufferBytes);
}

std::uint8_t* BufferPool::TakeFree() {
  const MutexLock lock(mutex_);
  if (free_.empty()) return nullptr;
  std::uint8_t* buffer = free_.back();
  free_.pop_back();
  return buffer;
}

std::size_t BufferPool::NextSize(std::int64_t now_steady_ns) const {
  // At this pace a large buffer is full after 65 ms.
  constexpr std::int64_t kQuickNsPerByte = 250;
  const std::int64_t quick_ns = kQuickNsPerByte * static_cast<std::int64_t>(latest_.bytes);
  return now_steady_ns - latest_.steady_ns < quick_ns ? kBufferBytes : kSmallBytes;
}

BufferPool::Buffer BufferPool::Lend(std::int64_t now_steady_ns) {
  std::uint8_t* buffer = TakeFree();
  if (buffer == nullptr) {
    // Fresh pages are zero, and cost nothing until CUPTI writes to them.
    void* pages =
        mmap(nullptr, kBufferBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return {};
    buffer = static_cast<std::uint8_t*>(pages);
  }
  const MutexLock lock(mutex_);
  latest_ = {now_steady_ns, NextSize(now_steady_ns)};
  lent_[buffer] = latest_;
  lent_bytes_ += latest_.bytes;
  return {buffer, latest_.bytes};
}

std::optional<std::int64_t> BufferPool::LentAt(const std::uint8_t* buffer) const {
  const MutexLock lock(mutex_);
  const auto loan = lent_.find(buffer);
  return loan == lent_.end() ? std::nullopt : std::optional(loan->second.steady_ns);
}

void BufferPool::Return(std::uint8_t* buffer, std::size_t used_bytes) {
  // The margin covers a record that CUPTI began and did not count.
  std::memset(buffer, 0, std::min(kBufferBytes, used_bytes + 4096));
  {
    const MutexLock lock(mutex_);
    const Loan loan = lent_.at(buffer);
    lent_.erase(buffer);
    lent_bytes_ -= loan.bytes;
    if (loan.steady_ns == latest_.steady_ns && used_bytes < loan.bytes / 2) latest_ = {};
    if (free_.size() < kMaxFree) return free_.push_back(buffer);
  }
  munmap(buffer, kBufferBytes);
}

std::optional<std::int64_t> BufferPool::OldestLoan() const {
  const MutexLock lock(mutex_);
  std::optional<std::int64_t> oldest;
  for (const auto& [buffer, loan] : lent_) {
    if (!loan.written_off) oldest = std::min(oldest.value_or(INT64_MAX), loan.steady_ns);
  }
  return oldest;
}

std::uint64_t BufferPool::LentBytes() const {
  const MutexLock lock(mutex_);
  return lent_bytes_;
}

void BufferPool::WriteOff() {
  const MutexLock lock(mutex_);
  for (auto& [buffer, loan] : lent_) loan.written_off = true;
}

}  // namespace gpuprof::impl
