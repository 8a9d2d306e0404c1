#include "lib/analyze/array.h"

#include <sys/mman.h>

#include <cstdint>
#include <cstdlib>
#include <cstring>
#include <new>

#include "lib/analyze/read_limit.h"

namespace gpuprof::impl {
namespace {

// A multiple of every page size. Smaller blocks come from malloc.
constexpr std::size_t kStepBytes = 256 << 10;
constexpr std::size_t kHugePageBytes = 2 << 20;
constexpr int kPopulateWrite = 23;  // MADV_POPULATE_WRITE, which older headers lack

std::size_t RoundUp(std::size_t bytes) {
  const std::size_t step = bytes > kHugePageBytes / 2 ? kHugePageBytes : kStepBytes;
  return (bytes + step - 1) / step * step;
}

void* OrThrow(void* memory) {
  if (memory == nullptr || memory == MAP_FAILED) throw std::bad_alloc();
  return memory;
}

}  // namespace

GrowingMemory::~GrowingMemory() {
  MemoryMeter::Add(-static_cast<std::int64_t>(ready_));
  if (capacity_ < kStepBytes) {
    std::free(data_);
  } else {
    munmap(data_, capacity_);
  }
}

void GrowingMemory::Grow(std::size_t bytes) {
  const std::size_t roomy = std::max(bytes, capacity_ + capacity_ / 2);
  MemoryMeter::Add(
      static_cast<std::int64_t>((roomy < kStepBytes ? roomy : RoundUp(bytes)) - ready_));
  if (roomy < kStepBytes) {
    data_ = OrThrow(std::realloc(data_, roomy));
    ready_ = capacity_ = roomy;
    return;
  }
  if (capacity_ < kStepBytes) {
    void* pages = OrThrow(
        mmap(nullptr, RoundUp(roomy), PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0));
    if (data_ != nullptr) std::memcpy(pages, data_, capacity_);
    std::free(std::exchange(data_, pages));
    ready_ = 0;
    capacity_ = RoundUp(roomy);
  } else if (bytes > capacity_) {
    data_ = OrThrow(mremap(data_, capacity_, RoundUp(roomy), MREMAP_MAYMOVE));
    capacity_ = RoundUp(roomy);
  }
  // In a virtual machine, getting small pages can take a third of a whole report's time.
  if (capacity_ >= kHugePageBytes) madvise(data_, capacity_, MADV_HUGEPAGE);
  // One call costs far less than a fault for each page. Before Linux 5.14 it does nothing.
  madvise(static_cast<char*>(data_) + ready_, RoundUp(bytes) - ready_, kPopulateWrite);
  ready_ = RoundUp(bytes);
}

}  // namespace gpuprof::impl
