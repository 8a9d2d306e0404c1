#include "lib/record/sources/activity/buffer_pool.h"

#include <sys/mman.h>

#include <algorithm>
#include <cstring>

namespace gpuprof::impl {
namespace {
constexpr std::size_t kMaxLent = 1024;
constexpr std::size_t kMaxFree = 16;
}  // namespace

std::uint8_t* BufferPool::Lend(bool may_decline) {
  const std::lock_guard lock(mutex_);
  if (may_decline && lent_.size() >= kMaxLent) return nullptr;
  if (free_.empty()) {
    // Fresh pages are zero, and cost nothing until CUPTI writes to them.
    void* pages =
        mmap(nullptr, kBufferBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (pages == MAP_FAILED) return nullptr;
    free_.push_back(static_cast<std::uint8_t*>(pages));
  }
  std::uint8_t* buffer = free_.back();
  lent_[buffer] = ++loans_;
  free_.pop_back();
  return buffer;
}

bool BufferPool::IsLent(const std::uint8_t* buffer) const {
  const std::lock_guard lock(mutex_);
  return lent_.count(buffer) != 0;
}

void BufferPool::Return(std::uint8_t* buffer, std::size_t used_bytes) {
  // The margin covers a record that CUPTI began and did not count.
  std::memset(buffer, 0, std::min(kBufferBytes, used_bytes + 4096));
  const std::lock_guard lock(mutex_);
  lent_.erase(buffer);
  if (free_.size() < kMaxFree) {
    free_.push_back(buffer);
  } else {
    munmap(buffer, kBufferBytes);
  }
}

std::uint64_t BufferPool::Mark() const {
  const std::lock_guard lock(mutex_);
  return loans_;
}

bool BufferPool::AllBack(std::uint64_t mark) const {
  const std::lock_guard lock(mutex_);
  return std::none_of(lent_.begin(), lent_.end(),
                      [&](const auto& loan) { return loan.second <= mark; });
}

void BufferPool::WriteOff() {
  const std::lock_guard lock(mutex_);
  for (auto& loan : lent_) loan.second = UINT64_MAX;
}

}  // namespace gpuprof::impl
