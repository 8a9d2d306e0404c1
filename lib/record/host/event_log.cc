#include "lib/record/host/event_log.h"

#include <new>
#include <utility>

namespace gpuprof::impl {
namespace {
constexpr int kWakeEveryBlocks = 8;
constexpr int kMaxSpareBlocks = 16;
}  // namespace

EventLog::~EventLog() {
  for (Block* block : {head_.load(), spares_.load()}) {
    while (block != nullptr) delete std::exchange(block, block->next);
  }
}

// Only this thread takes spares, so the top one cannot be taken and put back meanwhile.
EventLog::Block* EventLog::TakeSpare() {
  Block* block = spares_;
  while (block != nullptr && !spares_.compare_exchange_weak(block, block->next)) {
  }
  if (block == nullptr) return new (std::nothrow) Block;
  --spare_count_;
  block->used = 0;
  block->next = nullptr;
  return block;
}

void EventLog::Recycle(Block* block) {
  if (spare_count_ >= kMaxSpareBlocks) {
    delete block;
    return;
  }
  ++spare_count_;
  Block* top = spares_;
  do {
    block->next = top;
  } while (!spares_.compare_exchange_weak(top, block));
}

bool EventLog::Grow(Need need) noexcept {
  const bool over_budget = tail_ != nullptr && budget_.full_blocks >= budget_.max_full_blocks;
  Block* block = over_budget && need == Need::kWithinBudget ? nullptr : TakeSpare();
  if (block == nullptr) {
    ++budget_.lost;
    return false;
  }
  Block* full = std::exchange(tail_, block);
  tail_used_ = 0;
  if (full == nullptr) {
    head_ = block;
    return true;
  }
  full->next.store(block, std::memory_order_release);
  if (++budget_.full_blocks % kWakeEveryBlocks == 0) budget_.wake_reader();
  return true;
}

bool EventLog::Drain(const std::function<std::size_t(std::string_view)>& read) {
  for (Block* block = head_; block != nullptr; block = head_) {
    // In this order: once there is a next block, `used` no longer changes.
    Block* next = block->next.load(std::memory_order_acquire);
    const std::size_t used = block->used.load(std::memory_order_acquire);
    if (consumed_ < used) consumed_ += read({block->bytes + consumed_, used - consumed_});
    if (consumed_ < used) return false;
    if (next == nullptr) break;
    head_ = next;
    consumed_ = 0;
    Recycle(block);
    --budget_.full_blocks;
  }
  return true;
}

}  // namespace gpuprof::impl
