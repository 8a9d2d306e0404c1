// Sends the command's allocations through the MemoryMeter.

#include <malloc.h>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <new>

#include "lib/analyze/read_limit.h"

// ThreadSanitizer's own operators cannot be replaced.
#if defined(__SANITIZE_THREAD__)
#define GPUPROF_KEEPS_OPERATOR_NEW
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define GPUPROF_KEEPS_OPERATOR_NEW
#endif
#endif

#ifndef GPUPROF_KEEPS_OPERATOR_NEW
namespace {

std::int64_t HeapBytesOf(void* memory) {
  constexpr std::size_t kHeaderBytes = sizeof(std::size_t);
  return static_cast<std::int64_t>(malloc_usable_size(memory) + kHeaderBytes);
}

}  // namespace

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  void* memory = std::malloc(bytes == 0 ? 1 : bytes);
  if (memory != nullptr) gpuprof::impl::MemoryMeter::Add(HeapBytesOf(memory));
  return memory;
}
void* operator new(std::size_t bytes) {
  void* memory = operator new(bytes, std::nothrow);
  if (memory == nullptr) throw std::bad_alloc();
  return memory;
}
void operator delete(void* memory) noexcept {
  if (memory != nullptr) gpuprof::impl::MemoryMeter::Add(-HeapBytesOf(memory));
  std::free(memory);
}

// AddressSanitizer has its own of these, which would not match those above.
void* operator new[](std::size_t bytes) { return operator new(bytes); }
void* operator new[](std::size_t bytes, const std::nothrow_t& tag) noexcept {
  return operator new(bytes, tag);
}
void operator delete[](void* memory) noexcept { operator delete(memory); }
void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }
void operator delete[](void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }
void operator delete(void* memory, const std::nothrow_t& /*tag*/) noexcept {
  operator delete(memory);
}
void operator delete[](void* memory, const std::nothrow_t& /*tag*/) noexcept {
  operator delete(memory);
}
#endif
